"""MIT-67 indoor scenes."""

from pathlib import Path, PurePosixPath

from eval.datasets.dataset import ClassificationDataset, Labelled, Published, Split
from eval.datasets.files import IMAGE, find
from eval.metrics import accuracy
from indexer.locations import canonical


def read(root: Path) -> Split:
    photos = {(path.parent.name, path.stem): path for path in find(root, f"[^/]+{IMAGE}", "Images/CLASS/NAME.jpg")}

    def labelled(list_name: str) -> Labelled:
        found = {}
        for line in find(root, rf"{list_name}\.txt", f"{list_name}.txt")[0].read_text("utf-8").splitlines():
            listed = PurePosixPath(line.strip())
            path = photos.get((listed.parent.name, listed.stem))
            if path:
                found[canonical(path)] = {listed.parent.name: 1}
        return found

    train = labelled("TrainImages")
    test = labelled("TestImages")
    return Split(train, test, complete=(len(train), len(test)) == (5360, 1340))


MIT_67 = ClassificationDataset(
    read,
    {"accuracy": accuracy},
    published=(
        Published("shallow CNN on res3d", 51.4, "resnet50"),
        Published("shallow CNN on res4f", 69.0, "resnet50"),
        Published("shallow CNN on res5c", 71.1, "resnet50"),
        Published("shallow CNN on res5c", 73.7, "resnet152"),
        Published("PCA-SVM on res5c", 75.6, "resnet152"),
        Published("shallow CNN on res5c, augmented", 73.0, "resnet50"),
        Published("shallow CNN on res5c, augmented", 74.9, "resnet152"),
        Published("PCA-SVM on res5c, augmented", 77.1, "resnet152"),
    ),
)
