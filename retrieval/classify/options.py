"""The settings of every method. The defaults are the papers', where they give one."""

import msgspec

from indexer.choices import OPERATORS, STAGES, check_choice
from indexer.errors import LookalikeError
from indexer.features.pooling import Pooling


class TrainingOptions(msgspec.Struct, frozen=True):
    # For `linear`: a named feature or a pooling, in place of the richest descriptor. For `carr`: the first round's.
    feature: str | Pooling | None = None
    # The SVM's C. None picks it by cross-validation.
    cost: float | None = None
    # Folds for the reported scores; 0 skips them.
    folds: int = 4
    # None: true if a file has two labels, or many pictures do through their copies.
    multi_label: bool | None = None
    seed: int = 0

    # CARR. None picks the layer that does best: "resfeats" for single labels on a cell map, else "fc1".
    refine_layer: str | None = None
    refine_operator: str = "average"
    beta: float = 0.025
    rounds: int = 2

    # PCA-SVM and the shallow CNN.
    network: str = "resnet50"
    stage: str = "res5c"
    augment: bool = False
    epochs: int = 6

    def __post_init__(self) -> None:
        check_choice("pooling", self.refine_operator, OPERATORS)
        check_choice("stage", self.stage, STAGES)
        if not (0 < self.beta <= 1 and self.rounds >= 1 and (self.cost is None or self.cost > 0)):
            raise LookalikeError("beta must lie above 0 and at most at 1, and rounds and cost must be positive")
