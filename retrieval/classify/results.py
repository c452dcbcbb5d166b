"""What classifiers return. `--json` prints the same fields."""

from dataclasses import dataclass, field

from indexer.boxes import Box


@dataclass(frozen=True)
class LabelScore:
    label: str
    score: float
    box: Box | None
    unsure: bool


@dataclass(frozen=True)
class Prediction:
    path: str
    # The most probable label, and its probability.
    label: str
    score: float
    id: int | None
    # Every label that applies, from a multi-label classifier.
    labels: list[str] | None = None
    box: Box | None = None
    unsure: bool = False
    # The same labels, each with its own score and box.
    per_label: list[LabelScore] | None = None

    def each_label(self) -> list[LabelScore]:
        """Whether or not the classifier is multi-label."""
        return self.per_label or [LabelScore(self.label, self.score, self.box, self.unsure)]


@dataclass(frozen=True)
class ClassifierInfo:
    name: str
    # None until it is trained.
    method: str | None
    # In an order that stays, with new ones last. Those that were added since training are not predicted yet.
    classes: list[str]
    images: int
    multi_label: bool
    # Cross-validated, in percent. Empty if there were too few photos.
    scores: dict[str, float]
    trained: bool = True
    # What training has to say, as sentences.
    notes: list[str] = field(default_factory=list)
    # The method in full, such as "CARR on DINOv2 patches".
    variant: str | None = None


@dataclass(frozen=True)
class SuspectedLabel:
    id: int
    path: str
    # The label that seems wrong, and the one that seems right. With several labels a photo, only one of them is set.
    label: str | None
    likelier: str | None
    score: float


@dataclass(frozen=True)
class ClassScore:
    """In percent. `precision` is None for a class that was never predicted."""

    label: str
    images: int
    recall: float
    precision: float | None
    average_precision: float


@dataclass(frozen=True)
class Confusion:
    label: str
    predicted: str
    images: int


@dataclass(frozen=True)
class Mistake:
    path: str
    labels: list[str]
    predicted: list[str]
    # How sure the classifier was of what it got wrong.
    score: float

    def missed(self) -> list[str]:
        return [label for label in self.labels if label not in self.predicted]

    def wrong(self) -> list[str]:
        return [label for label in self.predicted if label not in self.labels]


@dataclass(frozen=True)
class Score:
    """How a classifier does on labelled images, in percent: `mAP` with several labels an image, else accuracies."""

    name: str
    images: int
    # Those that the classifier was trained on, which flatter it.
    seen: int
    unsure: int
    classes: list[ClassScore]
    # The commonest first.
    confusions: list[Confusion]
    # The surest first.
    mistakes: list[Mistake]
    accuracy: float | None = None
    mean_class_accuracy: float | None = None
    mAP: float | None = None

    def figures(self) -> dict[str, float]:
        """Those of the three that apply."""
        named = {"accuracy": self.accuracy, "mean_class_accuracy": self.mean_class_accuracy, "mAP": self.mAP}
        return {name: value for name, value in named.items() if value is not None}
