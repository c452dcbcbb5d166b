"""The features of each preset."""

from indexer.features.attributes import Attributes
from indexer.features.descriptor import Descriptor
from indexer.features.feature import Feature
from indexer.features.fingerprint import Fingerprint
from indexer.features.model_embedding import ModelEmbedding
from indexer.features.orientation import Orientation
from indexer.features.patches import Patches
from indexer.features.regions import RegionCodes
from indexer.presets import Recipe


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
    if recipe.model:
        features.append(ModelEmbedding(recipe.model))
    return features
