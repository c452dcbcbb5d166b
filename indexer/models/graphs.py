"""What is asked of each network, defined once: CUDA runs these modules, and the CPU runs their export."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import roi_align

from indexer.arrays import Array
from indexer.boxes import cell_shares, centre_weights, grid_boxes, scale_groups
from indexer.models import networks
from indexer.models.graph import LOCAL_GRID, PATCH_GRID, SECOND_OPINION_SIDE, Graph
from indexer.models.learned import learned


def _constant(values: Array) -> nn.Parameter:
    return nn.Parameter(torch.tensor(values), requires_grad=False)


def cells_of(feature_map: Tensor, grid: int) -> Tensor:
    """[images, channels, rows, columns] averaged into [images, grid * grid, channels]."""
    factor = feature_map.shape[-1] // grid
    return (functional.avg_pool2d(feature_map, factor) if factor > 1 else feature_map).flatten(2).transpose(1, 2)


def patch_cells(patches: Tensor) -> Tensor:
    side = math.isqrt(patches.shape[1])
    return cells_of(patches.transpose(1, 2).unflatten(2, (side, side)), PATCH_GRID)


def generalised_mean(patches: Tensor) -> Tensor:
    positive = patches.float().clamp(min=1e-6)
    return (positive * positive * positive).mean(1).pow(1 / 3)


def patch_votes(patches: Tensor, hidden: Tensor, output: Tensor) -> Tensor:
    """Each patch's logits for the picture lying turned by 0 to 3 quarters. A matrix's last row is its bias."""
    normalised = functional.layer_norm(patches, patches.shape[-1:])
    return (normalised @ hidden[:-1] + hidden[-1]).relu() @ output[:-1] + output[-1]


def _interpolation(source_side: int) -> Array:
    """[LOCAL_GRID, source_side]: smooths a row of cells, and enlarges it to the grid of the local descriptors."""
    centres = np.arange(source_side) * LOCAL_GRID / source_side
    weights = (2 - np.abs(np.arange(LOCAL_GRID)[:, None] - centres)).clip(0)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


class LocalHead(nn.Module):
    """Projects Res3d and Res4f into one descriptor for each cell of Res3d. `training/local.py` learns it."""

    def __init__(self, res3_axes: Array, res4_axes: Array, bias: Array) -> None:
        super().__init__()
        self.res3_axes = _constant(res3_axes)
        self.res4_axes = _constant(res4_axes)
        self.bias = _constant(bias)
        self.res3_weights = _constant(_interpolation(LOCAL_GRID))
        self.res4_weights = _constant(_interpolation(LOCAL_GRID // 2))

    @staticmethod
    def _on_grid(cells: Tensor, weights: Tensor) -> Tensor:
        """Products in place of a convolution, which would be taken for a part of the trunk and quantised."""
        return weights @ (weights @ cells).flatten(2)

    def forward(self, res3: Tensor, res4: Tensor) -> Tensor:
        """From maps with their channels last, to [images, cells, axes]."""
        fine = self._on_grid(res3.sqrt() @ self.res3_axes, self.res3_weights)
        coarse = self._on_grid(res4.sqrt() @ self.res4_axes, self.res4_weights)
        return (fine + coarse).reshape(-1, LOCAL_GRID**2, len(self.bias)) + self.bias


class Summary(nn.Module):
    """One ResNet-50 pass, with the outputs that `features.resnet.Summary` names."""

    def __init__(self, network: str) -> None:
        super().__init__()
        self.net = networks.ResNet(network)
        self.res5_axes, self.res4_axes = _constant(learned("res5c.axes")), _constant(learned("res4f.axes"))
        self.local_head = LocalHead(learned("local.res3d"), learned("local.res4f"), learned("local.bias"))
        self.weights = _constant(centre_weights()[None])
        self.classes_on_axes = _constant(learned("res5c.axes").T @ self.net.net.fc.weight.detach().numpy().T)
        boxes = grid_boxes(140)
        scales = [cell_shares(boxes[members], 7) for members in scale_groups(boxes)]
        self.shares, self.scale_sizes = _constant(np.vstack(scales)), [len(scale) for scale in scales]

    def strengths(self, mean: Tensor, cells: Tensor) -> Tensor:
        """From 0 to 1. Averaging the five scales' maxima mutes lone cells, which are confident and often wrong."""
        logits = (cells - self.weights @ cells) @ self.classes_on_axes + self.net.net.fc(mean)[:, None]
        chances = (self.shares @ logits).softmax(dim=2)
        return torch.stack([scale.amax(1) for scale in chances.split(self.scale_sizes, dim=1)]).mean(0)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        maps = self.net.stages(pixels)
        stages = [cells_of(feature_map, 7) for feature_map in maps]
        means = [(self.weights @ stage)[:, 0] for stage in stages]
        res5 = stages[2] @ self.res5_axes
        cells = torch.cat([res5, stages[1] @ self.res4_axes], dim=2)
        local = self.local_head(maps[0].permute(0, 2, 3, 1), maps[1].permute(0, 2, 3, 1))
        return *means, cells, self.strengths(means[2], res5), local


class Tokens(nn.Module):
    """One DINOv2 pass: the class token, the patches pooled and on a grid, and which way up the picture is."""

    def __init__(self, network: str, side: int | None = None) -> None:
        super().__init__()
        self.net = networks.Dino(network, side)
        self.centre, self.axes = (
            _constant(learned(f"{network}.patches.centre")),
            _constant(learned(f"{network}.patches.axes")),
        )
        self.hidden, self.output = (
            _constant(learned(f"{network}.probe.hidden")),
            _constant(learned(f"{network}.probe.output")),
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        token, patches = self.net(pixels)
        cells = (patch_cells(patches) - self.centre) @ self.axes
        return token, generalised_mean(patches), cells, patch_votes(patches, self.hidden, self.output).mean(1)


class Maps(nn.Module):
    """The ResFeats themselves."""

    def __init__(self, network: str) -> None:
        super().__init__()
        self.net = networks.ResNet(network)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return self.net.stages(pixels)


class Layers(nn.Module):
    """pool5, fc1, fc2 and fc3 of whole inputs: the literal way."""

    def __init__(self, network: str) -> None:
        super().__init__()
        self.net = networks.convolutional(network)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return self.net.head(self.net.last_map(pixels))


class BoxLayers(nn.Module):
    """The same layers for many boxes of one image, cut from one shared map."""

    def __init__(self, network: str) -> None:
        super().__init__()
        self.net = networks.convolutional(network)

    def forward(self, pixels: Tensor, boxes: Tensor) -> tuple[Tensor, ...]:
        last_map = self.net.last_map(pixels)
        regions = functional.pad(boxes * last_map.shape[-1], (1, 0)).to(last_map.dtype)
        return self.net.head(roi_align(last_map, regions, self.net.pool_side, sampling_ratio=0, aligned=True))


class ImageEmbedding(nn.Module):
    def __init__(self, network: str) -> None:
        super().__init__()
        self.normalise = networks.Normalise((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))
        self.tower = networks.siglip().vision_model

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return (self.tower(self.normalise(pixels)).pooler_output,)


class TextEmbedding(nn.Module):
    def __init__(self, network: str) -> None:
        super().__init__()
        self.tower = networks.siglip().text_model

    def forward(self, tokens: Tensor) -> tuple[Tensor, ...]:
        return (self.tower(tokens).pooler_output,)


_KINDS: dict[str, Callable[[str], nn.Module]] = {
    "summary": Summary,
    "tokens": Tokens,
    "second-opinion": partial(Tokens, side=SECOND_OPINION_SIDE),
    "maps": Maps,
    "layers": Layers,
    "boxes": BoxLayers,
    "image": ImageEmbedding,
    "text": TextEmbedding,
}


def build(graph: Graph) -> nn.Module:
    if graph.custom:
        from indexer.models.embedding import Embedding

        return Embedding(graph.custom).eval()
    return _KINDS[graph.kind](graph.network).eval()
