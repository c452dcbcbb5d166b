"""Learns the projection that turns Res3d and Res4f into local descriptors.

python -m training.local DATA

DATA holds caltech101/ and flowers102/. Each photo is seen in a few random views, and a cell must find its own place
in another view by the signs of its descriptor (InfoNCE). No label is used. It takes a few minutes and 4 GB.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from indexer.arrays import Array
from indexer.features.local import BITS, CELL_CENTRES
from indexer.models.graph import LOCAL_GRID, Graph
from indexer.models.graphs import LocalHead
from indexer.runtime.cpu import OnnxEngine
from training import photos
from training.learn import save
from training.views import random_view

_VIEWS_A_PHOTO = 3
_PHOTOS_A_STEP = 4
_CELLS_A_PHOTO = 128
_STEPS = 2000
_TEMPERATURE = 0.07
_CELLS = LOCAL_GRID**2


class View(NamedTuple):
    homography: Array
    # Channels last.
    res3: Tensor
    res4: Tensor


def views_of(images: list[Array], chance: np.random.Generator) -> list[list[View]]:
    engine = OnnxEngine(threads=1)

    def view_of(image: Array) -> View:
        pixels, homography = random_view(image, images[chance.integers(len(images))], chance)
        maps = engine.run(Graph("resnet50", "maps"), pixels[None], outputs=[0, 1])
        res3, res4 = (torch.from_numpy(one[0]).permute(1, 2, 0).contiguous().bfloat16() for one in maps)
        return View(homography, res3, res4)

    return [[view_of(image) for _ in range(_VIEWS_A_PHOTO)] for image in images]


def _moved(points: Array, homography: Array) -> Array:
    moved = np.column_stack([points, np.ones(len(points))]) @ homography.T
    return moved[:, :2] / moved[:, 2:]


def corresponding_cells(first: View, second: View, chance: np.random.Generator) -> tuple[Array, Array]:
    """Some cells of the first view that show the photo, and where the second view shows the same."""
    in_photo = _moved(CELL_CENTRES, np.linalg.inv(first.homography))
    in_second = ((_moved(in_photo, second.homography) - CELL_CENTRES[0]) * LOCAL_GRID).round().astype(int)
    is_seen = (in_photo > 0) & (in_photo < 1) & (in_second >= 0) & (in_second < LOCAL_GRID)
    cells = chance.permutation(np.flatnonzero(is_seen.all(axis=1)))[:_CELLS_A_PHOTO]
    return cells, in_second[cells] @ (1, LOCAL_GRID)


def soft_signs(head: LocalHead, views: list[View], sharpness: float) -> Tensor:
    """[cells of all views, bits], as unit vectors."""
    with torch.autocast("cpu", torch.bfloat16):
        descriptors = head(torch.stack([view.res3 for view in views]), torch.stack([view.res4 for view in views]))
    standardised = functional.normalize(descriptors.float().flatten(0, 1)) * BITS**0.5
    return functional.normalize(torch.tanh(sharpness * standardised))


def loss_of(head: LocalHead, pairs: list[tuple[View, View]], sharpness: float, chance: np.random.Generator) -> Tensor:
    numbered = [np.add(corresponding_cells(*pair, chance), at * _CELLS) for at, pair in enumerate(pairs)]
    cells, targets = torch.from_numpy(np.hstack(numbered))
    firsts = soft_signs(head, [first for first, _ in pairs], sharpness)
    seconds = soft_signs(head, [second for _, second in pairs], sharpness)
    logits = firsts[cells] / _TEMPERATURE @ seconds.T
    # The cells around the right one are nearly right, so they are no negatives.
    steps = [across + down * LOCAL_GRID for across in (-1, 0, 1) for down in (-1, 0, 1) if across or down]
    around = (targets[:, None] + torch.tensor(steps)) % len(seconds)
    return functional.cross_entropy(logits.scatter(1, around, -torch.inf), targets)


def learn(views: list[list[View]], chance: np.random.Generator) -> LocalHead:
    res3_axes, res4_axes = (chance.normal(0, 10 / width, (width, BITS)).astype(np.float32) for width in (512, 1024))
    head = LocalHead(res3_axes, res4_axes, np.zeros(BITS, np.float32))
    weights = [one.requires_grad_() for one in (head.res3_axes, head.res4_axes, head.bias)]
    optimiser = torch.optim.AdamW(weights, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=_STEPS, pct_start=0.1)
    for step in range(_STEPS):
        pairs = []
        for photo in chance.choice(len(views), _PHOTOS_A_STEP, replace=False):
            first, second = chance.choice(_VIEWS_A_PHOTO, 2, replace=False)
            pairs.append((views[photo][first], views[photo][second]))
        # The soft signs harden as training goes on, since only true signs are stored.
        loss = loss_of(head, pairs, 1 + 1.5 * step / _STEPS, chance)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 200 == 0:
            print(f"step {step}: loss {loss.item():.2f}", flush=True)
    return head


def main(data: Path) -> None:
    chance = np.random.default_rng(0)
    images = [np.asarray(image) for image in photos.caltech(data) + photos.flowers(data, 16)]
    head = learn(views_of(images, chance), chance)
    save("local.res3d", head.res3_axes.detach())
    save("local.res4f", head.res4_axes.detach())
    save("local.bias", head.bias.detach())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
