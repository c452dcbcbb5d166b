"""Oxford Flowers-102."""

from pathlib import Path

from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from eval.datasets.dataset import ClassificationDataset, Labelled, Published, Split
from eval.datasets.files import IMAGE, by_stem, find
from eval.metrics import mean_class_accuracy
from indexer.errors import LookalikeError


def _numbers(root: Path, file: str, variable: str) -> list[int]:
    path = find(root, rf"{file}\.mat", f"{file}.mat")[0]
    try:
        return loadmat(path)[variable].ravel().tolist()
    except (MatReadError, KeyError, ValueError, IndexError) as error:
        raise LookalikeError(f"{path} holds no list {variable}: download it again") from error


def read(root: Path) -> Split:
    """Trains on the training and validation sets together."""
    labels = _numbers(root, "imagelabels", "labels")
    photos = by_stem(find(root, rf"image_\d{{5}}{IMAGE}", "jpg/image_00001.jpg and so on"))

    def labelled(id_list: str) -> Labelled:
        found = {}
        for number in sorted(_numbers(root, "setid", id_list)):
            path = photos.get(f"image_{number:05}")
            if path:
                found[path] = {f"{labels[number - 1]:03}": 1}
        return found

    train = labelled("trnid") | labelled("valid")
    test = labelled("tstid")
    return Split(train, test, complete=(len(train), len(test)) == (2040, 6149))


FLOWERS = ClassificationDataset(
    read,
    {"mean class accuracy": mean_class_accuracy},
    published=(
        Published("CARR, DA2", 90.1, "vgg16", "edgeboxes"),
        Published("CARR, DA+FC1", 95.1, "vgg16", "edgeboxes"),
    ),
)
