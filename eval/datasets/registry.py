"""The data sets that `eval` knows. Their files are imported when needed, so that help is instant."""

from importlib import import_module
from typing import TYPE_CHECKING

from indexer.choices import check_choice

if TYPE_CHECKING:
    from eval.datasets.dataset import Dataset

DATASETS = {
    "holidays": "eval.datasets.holidays.HOLIDAYS",
    "ukb": "eval.datasets.ukb.UKB",
    "matches": "eval.datasets.matches.MATCHES",
    "captions": "eval.datasets.captions.CAPTIONS",
    "voc2007": "eval.datasets.voc.VOC_2007",
    "voc2012": "eval.datasets.voc.VOC_2012",
    "proposals": "eval.datasets.voc.PROPOSALS",
    "flowers102": "eval.datasets.flowers.FLOWERS",
    "caltech101": "eval.datasets.caltech.CALTECH_101",
    "caltech256": "eval.datasets.caltech.CALTECH_256",
    "mit67": "eval.datasets.mit67.MIT_67",
    "mlc": "eval.datasets.corals.MLC",
}
# Other ways in which people write them, once hyphens are dropped.
ALIASES = {"ukbench": "ukb", "flowers": "flowers102", "voc07": "voc2007", "voc12": "voc2012"}


def dataset_named(name: str) -> "Dataset":
    check_choice("data set", name, tuple(DATASETS))
    module, _, record = DATASETS[name].rpartition(".")
    return getattr(import_module(module), record)
