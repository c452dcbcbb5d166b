"""The features of each preset."""

from indexer.features.attributes import Attributes
from indexer.features.descriptor import Descriptor
from indexer.features.feature import Feature
from indexer.features.fingerprint import Fingerprint
from indexer.features.local import LocalFeatures
from indexer.features.model_embedding import ModelEmbedding
from indexer.features.orientation import Orientation
from indexer.features.patches import Patches
from indexer.features.regions import RegionCodes
from indexer.features.tiles import Tiles
from indexer.presets import Recipe


def is_verified(recipe: Recipe) -> bool:
    """A recipe that ranks by deep attributes follows the paper, which checks no geometry."""
    return recipe.default_feature in ("joined", "resfeats")


def features_of(recipe: Recipe) -> list[Feature]:
    transformer = recipe.transformer
    features: list[Feature] = [
        Fingerprint(),
        Orientation(transformer),
        Descriptor(transformer),
        Attributes(transformer),
        RegionCodes.of(recipe),
    ]
    if transformer:
        features.append(Patches(transformer))
    if is_verified(recipe):
        features += [LocalFeatures(transformer), Tiles(transformer)]
    if recipe.model:
        features.append(ModelEmbedding(recipe.model))
    return features
