"""The settings of every method. The defaults are the papers', where they give one."""

import msgspec

from indexer.choices import OPERATORS, REGION_FEATURES, STAGES, check_choice
from indexer.errors import LookalikeError
from indexer.features.pooling import Pooling, pooling_of
from indexer.presets import Recipe


class TrainingOptions(msgspec.Struct, frozen=True):
    """None leaves a choice to the preset and the labels. Training settles it, and stores what it chose.

    Classifiers of release 0.1.0 lack the switches and the normalisation, and did as the papers do.
    """

    # For `linear`: a named feature or a pooling, in place of the richest descriptor. For `carr`: the first round's.
    feature: str | Pooling | None = None
    # The SVM's C. None picks it by cross-validation.
    cost: float | None = None
    # Folds for the reported scores; 0 skips them.
    folds: int = 4
    # None: true if a file has two labels, or many pictures do through their copies.
    multi_label: bool | None = None
    seed: int = 0

    # CARR. The region feature is a layer of the network, "patches" of DINOv2, or the hybrid "resfeats".
    refine_layer: str | None = None
    refine_operator: str = "average"
    beta: float = 0.025
    rounds: int | None = None
    # Whether all rounds vote (Eq. 2), or the last one decides alone.
    fuse: bool | None = None
    # Whether the first round scores regions only by the attributes that speak for a class.
    positive_evidence: bool | None = None

    # PCA-SVM and the shallow CNN.
    network: str = "resnet50"
    stage: str = "res5c"
    augment: bool = False
    epochs: int = 6
    # Whether PCA-SVM also sees each channel's maximum, wherever in the map it lies.
    channel_maxima: bool | None = None

    def __post_init__(self) -> None:
        check_choice("pooling", self.refine_operator, OPERATORS)
        check_choice("stage", self.stage, STAGES)
        if self.refine_layer is not None:
            check_choice("layer", self.refine_layer, REGION_FEATURES)
        if not 0 < self.beta <= 1:
            raise LookalikeError("beta must lie above 0 and at most at 1")
        for name in ("rounds", "cost", "epochs"):
            value = getattr(self, name)
            if value is not None and value <= 0:
                raise LookalikeError(f"{name} must be positive")


def classifier_feature(recipe: Recipe, options: TrainingOptions) -> str | Pooling:
    """What a linear classifier with these stored options reads."""
    pooling = pooling_of(options.feature)
    if pooling is None:
        return options.feature or ("joined" if recipe.transformer or recipe.model else "resfeats")
    pooling = pooling.settled(prefer_log=False)
    if pooling.normalisation == "log":
        return pooling
    return msgspec.structs.replace(pooling, temperature=pooling.temperature or recipe.temperature)
