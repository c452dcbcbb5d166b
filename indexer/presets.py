"""Recipes: frozen, versioned descriptions of what is computed for each picture."""

import msgspec

from indexer import choices
from indexer.errors import LookalikeError
from indexer.locations import StrPath
from indexer.models.zoo import Network


class Recipe(msgspec.Struct, frozen=True, omit_defaults=True):
    """Every recipe takes ResFeats from ResNet-50. The fields say what is joined to them and where regions come from.

    Defaults are not stored, so a field can be added without changing any key; a default can never change.
    """

    name: str
    version: int = 1
    transformer: str | None = None
    network: str = "resnet50"
    regions: str = "grid"
    region_count: int = 140
    codes: str = "shared"
    # Layers kept for each box beside the logits, when boxes are stored one by one.
    layers: tuple[str, ...] = ("fc1",)
    edge_model: str | None = None
    # Of the soft-max, for classifiers: softer attributes say more about classes that ImageNet lacks.
    temperature: float = 4.0
    whiten_attributes: bool = True
    default_feature: str = "resfeats"
    # A user's timm model, which stands in place of the transformer.
    model: Network | None = None

    def __post_init__(self) -> None:
        choices.check_choice("network", self.network, choices.CONVOLUTIONAL_NETWORKS)
        choices.check_choice("kind of region", self.regions, choices.REGION_METHODS)
        choices.check_choice("kind of code", self.codes, choices.CODES)
        if not 1 <= self.region_count <= choices.MAX_REGIONS:
            raise LookalikeError(f"the number of regions must lie between 1 and {choices.MAX_REGIONS}")

    @property
    def has_cell_map(self) -> bool:
        """Whether every box's code follows from the stored ResNet-50 cells."""
        return self.network == "resnet50" and self.codes == "shared"

    @property
    def key(self) -> str:
        """Tells it from every other recipe."""
        from xxhash import xxh3_64_hexdigest

        return xxh3_64_hexdigest(msgspec.json.encode(self))[:8]

    def vary(self, **changes: object) -> "Recipe":
        """This recipe with some fields changed. None leaves a field as it is."""
        varied = msgspec.structs.replace(self, **{name: new for name, new in changes.items() if new is not None})
        return self if varied == self else msgspec.structs.replace(varied, name=f"{self.name} (varied)")

    def with_model(self, model: StrPath | None, known: Network | None = None) -> "Recipe":
        """This recipe with a timm model, named as on the hub or by its file. None leaves it as it is."""
        if model is None:
            return self
        from indexer.models.custom import find_model

        return msgspec.structs.replace(self, transformer=None, default_feature="joined", model=find_model(model, known))


PRESETS = {
    recipe.name: recipe
    for recipe in (
        Recipe("fast"),
        Recipe("balanced", transformer="dinov2-small", default_feature="joined"),
        Recipe("best", transformer="dinov2-base", default_feature="joined"),
        Recipe(
            "paper",
            network="vgg16",
            regions="edgeboxes",
            region_count=500,
            codes="literal",
            temperature=1.0,
            whiten_attributes=False,
            default_feature="da-multi",
        ),
    )
}
DEFAULT_PRESET = "balanced"


def recipe_for(preset: str | Recipe) -> Recipe:
    if isinstance(preset, Recipe):
        return preset
    choices.check_choice("preset", preset, choices.PRESET_NAMES)
    return PRESETS[preset]
