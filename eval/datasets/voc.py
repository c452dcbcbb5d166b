"""PASCAL VOC 2007 and 2012, and their boxes as a test of region proposals."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from eval.datasets.dataset import Annotated, ClassificationDataset, ProposalDataset, Published, Split
from eval.datasets.voc_files import VocYear
from eval.metrics import mean_average_precision
from indexer.errors import LookalikeError

_SIZES = {
    2007: {"trainval": 5011, "test": 4952},
    2012: {"train": 5717, "val": 5823, "trainval": 11_540, "test": 10_991},
}


def _year_in(root: Path, year: int) -> VocYear:
    voc = VocYear(root, year)
    if not voc.photos:
        raise LookalikeError(f"{root} does not hold VOC {year}: it should contain VOC{year}/JPEGImages/")
    return voc


def _alternate_images(voc: VocYear) -> Split:
    images = voc.annotated_images()
    if not images:
        raise LookalikeError(f"{voc.root} has no labels of VOC {voc.year}: it needs Annotations/ or ImageSets/Main/")
    train = {voc.photos[image]: voc.annotated_signs(image) for image in images[0::2]}
    test = {voc.photos[image]: voc.annotated_signs(image) for image in images[1::2]}
    return Split(train, test, complete=False, note="with no lists to follow, every second image is a test image")


def _scored_split(voc: VocYear, train_name: str, test_name: str, note: str | None = None) -> Split:
    if voc.has_lists:
        train = voc.labelled(train_name)
        test = voc.labelled(test_name)
        sizes = _SIZES[voc.year]
        split = Split(train, test, (len(train), len(test)) == (sizes[train_name], sizes[test_name]), note)
    else:
        split = _alternate_images(voc)
    test_images = [image for image, path in voc.photos.items() if path in split.test]
    return replace(split, objects=voc.objects(test_images, with_difficult=True))


def _server_split(voc: VocYear) -> Split:
    train = voc.labelled("trainval")
    withheld = [voc.photos[image] for image in voc.split_images("test") if image in voc.photos]
    if not withheld:
        raise LookalikeError(f"{voc.root} lacks the test images of VOC 2012, or their list ImageSets/Main/test.txt")
    complete = (len(train), len(withheld)) == (_SIZES[2012]["trainval"], _SIZES[2012]["test"])
    # Competition 2 is the one that allows outside training data, which pretrained networks are.
    return Split(train, {}, complete, withheld=withheld, server_file="results/VOC2012/Main/comp2_cls_test_{}.txt")


def _with_other_year(split: Split, root: Path | None, year: int) -> Split:
    if root is None:
        return split
    extra = _year_in(root, year).labelled("trainval")
    if not extra:
        raise LookalikeError(f"{root} does not list the training images of VOC {year} in ImageSets/Main/")
    test_ids = {Path(path).stem for path in [*split.test, *split.withheld]}
    if any(Path(path).stem in test_ids for path in extra):
        raise LookalikeError(f"the training images in {root} include test images: --joint needs VOC {year}")
    return replace(split, train=split.train | extra, complete=split.complete and len(extra) == _SIZES[year]["trainval"])


def read_2007(root: Path, joint: Path | None = None) -> Split:
    return _with_other_year(_scored_split(_year_in(root, 2007), "trainval", "test"), joint, 2012)


def read_2012(root: Path, joint: Path | None = None, server: bool = False) -> Split:
    """The test labels are withheld, so it is scored on val; for the `server`, it trains on trainval instead."""
    voc = _year_in(root, 2012)
    note = "train against val, which is not the paper's split: it has trainval against test"
    split = _server_split(voc) if server else _scored_split(voc, "train", "val", note)
    return _with_other_year(split, joint, 2007)


def read_boxes(root: Path, limit: int | None = None) -> Annotated:
    """Of 2007, as in the paper, or else of 2012. Difficult objects are left out."""
    voc = VocYear(root, 2007)
    if not voc.photos:
        voc = _year_in(root, 2012)
    images = voc.annotated_images()[:limit]
    complete = voc.year == 2007 and len(images) == sum(_SIZES[2007].values())
    return Annotated(voc.objects(images, with_difficult=False), complete)


def _published(method: str, value: float, joint: bool | None = None) -> Published:
    return Published(method, value, "vgg16", "edgeboxes", {"joint": joint})


VOC_2007 = ClassificationDataset(
    read_2007,
    {"mAP": partial(mean_average_precision, eleven_points=True)},
    multi_label=True,
    options={"joint": None},
    published=(
        _published("CARR, DA2", 90.8),
        _published("CARR, DA+FC1", 91.4),
        _published("CARR, DA+FC1", 92.5, joint=True),
        _published("CARR, DA2, from da-single", 89.7),
        _published("linear SVM on da-multi", 89.7),
        _published("linear SVM on da-single", 86.1),
        Published("linear SVM on da-single", 85.6, "vgg16", "selective-search", {"joint": None}),
        Published("linear SVM on da-single", 80.8, "alexnet", "selective-search", {"joint": None}),
        _published("linear SVM on softmax (average pooling, single layout)", 87.3),
        _published("linear SVM on softmax (average pooling, multi layout)", 89.3),
        _published("linear SVM on softmax (max pooling, pyramid layout)", 87.2),
    ),
)
# The paper's figures for 2012 come from the test server, so none can stand beside a score on val.
VOC_2012 = ClassificationDataset(
    read_2012, {"mAP": mean_average_precision}, multi_label=True, options={"joint": None, "server": False}
)
PROPOSALS = ProposalDataset(read_boxes, options={"limit": None})
