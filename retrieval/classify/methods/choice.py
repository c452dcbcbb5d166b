"""Which method suits a preset and its labels, with which options, and what that variant is called."""

from msgspec.structs import replace

from indexer.choices import MAP_METHODS, METHODS, check_choice
from indexer.errors import LookalikeError
from indexer.features.pooling import NAMED_POOLINGS, Pooling, pooling_of
from indexer.presets import PRESETS, Recipe
from retrieval.classify.options import TrainingOptions, classifier_feature

# The methods that can use each option. Any other option suits them all.
_USED_BY = {
    "feature": ("linear", "carr"),
    "cost": ("linear", "carr", "pca-svm"),
    "refine_layer": ("carr",),
    "refine_operator": ("carr",),
    "beta": ("carr",),
    "rounds": ("carr",),
    "fuse": ("carr",),
    "positive_evidence": ("carr",),
    "network": MAP_METHODS,
    "stage": MAP_METHODS,
    "augment": MAP_METHODS,
    "epochs": ("scnn",),
    "channel_maxima": ("pca-svm",),
}
_DEFAULTS = TrainingOptions()
PAPER_ROUNDS = 2
_AS_IN_THE_PAPER: dict[str, float] = {"rounds": PAPER_ROUNDS, "fuse": True, "positive_evidence": False}
# The next two fix the cost, since cross-validating the loss picks too high a one where classes have few positives.
_FOR_SEVERAL_LABELS: dict[str, float] = {"rounds": 3, "fuse": True, "positive_evidence": True, "cost": 1.0}
# Patches have no ready meaning, so their first rounds are weak.
_FOR_PATCHES = {"rounds": 4, "fuse": False, "positive_evidence": False, "cost": 0.5}
# Beyond this, CARR's time and memory grow much faster than a linear classifier's.
_MAX_CARR_PICTURES = 10_000
_POOLED_PATCHES = Pooling(layer="patches", layout="single")
_REFINEMENTS = {"softmax": "DA2", "fc1": "DA+FC1", "patches": "DA+patches", "resfeats": "hybrid with the descriptor"}


def has_own_regions(recipe: Recipe) -> bool:
    """Whether the recipe asks for other region codes than those that come free with the descriptor."""
    free = PRESETS["fast"]
    return not recipe.has_cell_map or (recipe.regions, recipe.region_count) != (free.regions, free.region_count)


def _follows_the_papers(recipe: Recipe) -> bool:
    return not recipe.whiten_attributes


def _changed_options(options: TrainingOptions) -> list[str]:
    return [name for name in _USED_BY if getattr(options, name) != getattr(_DEFAULTS, name)]


def default_method(recipe: Recipe, options: TrainingOptions, pictures: int = 0) -> str:
    """`pictures` is the number to be learned from, if it is known."""
    if any(_USED_BY[name] == ("carr",) for name in _changed_options(options)):
        return "carr"
    if options.feature is not None:
        return "linear"
    if has_own_regions(recipe):
        return "carr"
    if pictures > _MAX_CARR_PICTURES:
        return "linear"
    # A user's model leaves no patches, and its descriptor is worth more than ResNet-50's regions.
    return "carr" if options.multi_label and not recipe.model else "linear"


def settled_options(method: str, recipe: Recipe, options: TrainingOptions) -> TrainingOptions:
    """Fills in what depends on the preset and the labels, and refuses what the method cannot use."""
    check_choice("method", method, METHODS)
    for name in _changed_options(options):
        if method not in _USED_BY[name]:
            users = " and ".join(_USED_BY[name])
            raise LookalikeError(f"the option {name.replace('_', '-')} belongs to {users}, not to the method {method}")
    if method in MAP_METHODS:
        return _settled_for_maps(method, recipe, options)
    if method == "carr":
        return _settled_for_carr(recipe, options)
    feature = options.feature or ("da-multi" if has_own_regions(recipe) else None)
    pooling = pooling_of(feature)
    return replace(options, feature=_settled_pooling(pooling, recipe, options)) if pooling else options


def _settled_pooling(pooling: Pooling, recipe: Recipe, options: TrainingOptions) -> Pooling:
    """The logarithm tells fine classes apart. The soft-max itself is better at finding several objects."""
    return pooling.settled(prefer_log=not (_follows_the_papers(recipe) or options.multi_label))


def _settled_for_maps(method: str, recipe: Recipe, options: TrainingOptions) -> TrainingOptions:
    if not options.network.startswith("resnet"):
        raise LookalikeError(f"ResFeats come from a ResNet, not from {options.network}")
    if method == "pca-svm" and options.channel_maxima is None:
        return replace(options, channel_maxima=not _follows_the_papers(recipe))
    return options


def _default_refine_layer(recipe: Recipe, options: TrainingOptions) -> str:
    if has_own_regions(recipe):
        return "fc1"
    if not options.multi_label:
        return "resfeats"
    return "patches" if recipe.transformer else "fc1"


def _settled_for_carr(recipe: Recipe, options: TrainingOptions) -> TrainingOptions:
    layer = options.refine_layer or _default_refine_layer(recipe, options)
    if layer == "patches" and not recipe.transformer:
        raise LookalikeError("patches come from DINOv2: use the preset balanced or best, with no model of your own")
    if layer == "resfeats" and not recipe.has_cell_map:
        raise LookalikeError(f"the preset {recipe.name} cannot refine with resfeats: choose a layer of its network")
    first = pooling_of(options.feature or (_POOLED_PATCHES if layer == "patches" else "da-multi"))
    if first is None:
        raise LookalikeError(f"CARR starts from pooled regions: choose the feature {' or '.join(NAMED_POOLINGS)}")
    if layer == "patches":
        defaults = _FOR_PATCHES
    elif options.multi_label and options.refine_layer is None and not _follows_the_papers(recipe):
        defaults = _FOR_SEVERAL_LABELS
    else:  # Naming one of the paper's layers asks for the paper's variant.
        defaults = _AS_IN_THE_PAPER
    if layer == "resfeats":  # Beside the descriptor, the soft-max adds more than its logarithm.
        first = first.settled(prefer_log=False)
    unset = {name: value for name, value in defaults.items() if getattr(options, name) is None}
    return replace(options, feature=_settled_pooling(first, recipe, options), refine_layer=layer, **unset)


def variant_name(method: str, recipe: Recipe, options: TrainingOptions) -> str:
    """Of settled options. Whatever departs from a paper's variant is part of the name."""
    if method in MAP_METHODS:
        classifier = "PCA-SVM" if method == "pca-svm" else "shallow CNN"
        maxima = " and its channel maxima" if options.channel_maxima else ""
        return f"{classifier} on {options.stage}{maxima}" + (", augmented" if options.augment else "")
    if method == "linear":
        feature = classifier_feature(recipe, options)
        return f"linear SVM on {feature if isinstance(feature, str) else feature.name}"
    return _carr_name(options)


def _carr_name(options: TrainingOptions) -> str:
    first = pooling_of(options.feature)
    assert first is not None and options.refine_layer is not None, "the options are not settled"
    if first.name == _POOLED_PATCHES.name and options.refine_layer == "patches":
        parts = ["CARR on DINOv2 patches"]
    else:
        parts = ["CARR", _REFINEMENTS.get(options.refine_layer, f"DA+{options.refine_layer}")]
        if first.name != "da-multi":
            parts.append(f"from {first.name}")
    if options.refine_operator != _DEFAULTS.refine_operator:
        parts.append(f"refined by {options.refine_operator} pooling")
    if options.beta != _DEFAULTS.beta:
        parts.append(f"beta {options.beta}")
    if options.rounds != PAPER_ROUNDS:
        parts.append("1 round" if options.rounds == 1 else f"{options.rounds} rounds")
    if options.positive_evidence:
        parts.append("positive evidence")
    if not options.fuse:
        parts.append("final classifier")
    return ", ".join(parts)
