"""From pixels to the stored parts of a picture, on either engine."""

from collections.abc import Sequence

import numpy as np

from indexer.arrays import Array, unit
from indexer.choices import NETWORK_LAYERS
from indexer.decode.photo import Facts
from indexer.features import attributes, fingerprint
from indexer.features.codec import pack_blocks, pack_cells
from indexer.features.descriptor import pack_descriptors
from indexer.features.engine import Engine, Pixels
from indexer.features.regions import pack_regions
from indexer.features.upright import upright_tokens
from indexer.features.zoo import Graph
from indexer.presets import Recipe

Parts = dict[str, bytes]

_SUMMARY = Graph("resnet50", "summary")
_IMAGE_EMBEDDING = Graph("siglip", "image")
_CROP_SOURCE_SIDE = 512


class Extractor:
    def __init__(self, recipe: Recipe, engine: Engine) -> None:
        self.recipe, self.engine = recipe, engine
        self._tokens = Graph(recipe.transformer, "tokens") if recipe.transformer else None
        self._box_graph = Graph(recipe.network, "layers" if recipe.codes == "literal" else "boxes")
        # The side of the squares that `describe` takes.
        self.side = (self._tokens or _SUMMARY).side
        if recipe.codes == "literal" or recipe.regions != "grid":
            self.side = _CROP_SOURCE_SIDE

    def prepare(self, describe: bool = True, text: bool = False) -> None:
        """Loads the models now, so that their failure is not blamed on a photo."""
        graphs = [_SUMMARY, *([] if self.recipe.has_cell_map else [self._box_graph])] if describe else []
        graphs += [self._tokens, self._tokens._replace(kind="glance")] if describe and self._tokens else []
        for graph in graphs + ([_IMAGE_EMBEDDING] if text else []):
            self.engine.prepare(graph)

    def describe(self, pixels: Pixels, facts: Sequence[Facts]) -> list[Parts]:
        engine = self.engine
        parts = {"fingerprint": fingerprint.pack_fingerprints(engine.fetch(engine.resize(pixels, fingerprint.SIDE)))}
        transformer_blocks: list[Array] = []
        turns = np.zeros(len(facts), np.int64)
        if self._tokens:
            features, turns = upright_tokens(engine, self._tokens, engine.resize(pixels, self._tokens.side))
            transformer_blocks, parts["patches"] = features[:2], pack_cells(features[2])
            pixels = engine.turn(pixels, turns) if turns.any() else pixels
        *stage_means, cells, strengths = engine.run(_SUMMARY, engine.resize(pixels, _SUMMARY.side))
        parts["descriptor"] = pack_descriptors(stage_means, transformer_blocks)
        parts["attributes"] = attributes.pack_strengths(strengths)
        pictures = [{name: rows[at].tobytes() for name, rows in parts.items()} for at in range(len(facts))]
        for at, packed_cells in enumerate(pack_cells(cells)):
            aspect = (facts[at].width / facts[at].height) ** (-1 if turns[at] % 2 else 1)
            boxes, layers = self._boxes_and_layers(pixels, at, aspect)
            pictures[at]["regions"] = pack_regions(int(turns[at]), packed_cells.tobytes(), boxes, layers)
        return pictures

    def _boxes_and_layers(self, pixels: Pixels, at: int, aspect: float) -> tuple[Array | None, dict[str, Array]]:
        engine, recipe, graph = self.engine, self.recipe, self._box_graph
        if recipe.has_cell_map and recipe.regions == "grid":
            return None, {}
        from indexer.features.proposals import propose

        boxes = propose(engine.fetch(pixels[at]), aspect, recipe.regions, recipe.region_count, recipe.edge_model)
        if recipe.has_cell_map:
            return boxes, {}
        if recipe.codes == "literal":
            inputs = [engine.crop(pixels[at], boxes, graph.side)]
        else:
            inputs = [engine.resize(pixels[at : at + 1], graph.side), boxes]
        wanted = {name: at for at, name in enumerate(NETWORK_LAYERS) if name in (*recipe.layers, "fc3")}
        return boxes, dict(zip(wanted, engine.run(graph, *inputs, outputs=list(wanted.values()))))

    def embed(self, pixels: Pixels) -> list[bytes]:
        """SigLIP's image embeddings, for search by text."""
        (embeddings,) = self.engine.run(_IMAGE_EMBEDDING, self.engine.resize(pixels, _IMAGE_EMBEDDING.side))
        return [row.tobytes() for row in pack_blocks([unit(embeddings)])]
