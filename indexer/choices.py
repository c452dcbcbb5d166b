"""The names that options take. It imports no library, so that help and completion are instant."""

from indexer import optional_features

PRESET_NAMES = ("fast", "balanced", "best", "paper")
# What `index --with` adds.
OPTIONAL_FEATURES = optional_features.NAMES
DEVICES = ("auto", "cpu", "cuda")
FEATURES = ("joined", "resfeats", "da-single", "da-multi", "model", *optional_features.RANKING_NAMES)
# They open the photos, so a change of preset does not outdate them.
MAP_METHODS = ("pca-svm", "scnn")
METHODS = ("linear", "carr", *MAP_METHODS)
CONVOLUTIONAL_NETWORKS = ("resnet18", "resnet50", "resnet152", "vgg16", "alexnet")
REGION_METHODS = ("grid", "edgeboxes", "selective-search")
CODES = ("shared", "literal")
# In the order in which the graphs return them.
NETWORK_LAYERS = ("pool5", "fc1", "fc2", "fc3")
STAGES = ("res3d", "res4f", "res5c")
LAYERS = (*NETWORK_LAYERS, "softmax")
# What CARR can refine with.
REGION_FEATURES = (*LAYERS, "patches", "resfeats")
OPERATORS = ("max", "average")
NORMALISATIONS = ("rootsift", "log")
LAYOUTS = ("single", "multi", "pyramid", "pyramid4")
MAX_REGIONS = 3000


def check_choice(kind: str, value: object, known: tuple[str, ...]) -> None:
    if value not in known:
        from indexer.errors import LookalikeError

        raise LookalikeError(f"there is no {kind} {value!r}: choose from {', '.join(known)}")
