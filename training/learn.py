"""Learns the descriptor centres, cell axes and orientation probes.

python -m training.learn DATA WALLPAPERS NETWORK...

DATA holds caltech101/ and flowers102/. WALLPAPERS holds the unpacked Debian packages mate-backgrounds,
plasma-workspace-wallpapers, ukui-wallpapers, lomiri-wallpapers-16.04 and lomiri-wallpapers-20.04.
Stored features depend on these arrays: their keys change with them, so every collection computes them again.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from indexer.arrays import Array, unit
from indexer.boxes import centre_weights
from indexer.models import graphs, networks
from indexer.models.learned import FOLDER
from indexer.models.zoo import NETWORKS
from training import photos

CELL_AXES = {"res5c": 224, "res4f": 96}
PATCH_AXES = 192


def save(name: str, values: Tensor | Array) -> None:
    array = np.asarray(values, dtype=np.float32)
    if array.size < 20_000:
        np.save(FOLDER / f"{name}.npy", array)
        return
    scale = np.abs(array).max(axis=0) / 127
    np.save(FOLDER / f"{name}.npy", np.ascontiguousarray((array / scale).round().astype(np.int8)))
    np.save(FOLDER / f"{name}.scale.npy", scale)


def principal_axes(rows: Tensor, count: int) -> tuple[Tensor, Tensor]:
    variances, axes = torch.linalg.eigh((rows.T @ rows / len(rows)).double())
    return axes.flip(1)[:, :count].float(), variances.flip(0)[:count].float()


@torch.no_grad()
def learn_resnet(pixels: Tensor) -> None:
    net = networks.ResNet("resnet50").eval()
    passes = [[graphs.cells_of(stage, 7) for stage in net.stages(batch)] for batch in pixels.split(8)]
    for name, batches in zip(("res3d", "res4f", "res5c"), zip(*passes)):
        cells = torch.cat(batches)
        means = torch.from_numpy(centre_weights()) @ cells
        save(f"{name}.centre", unit(means.sqrt().numpy()).mean(0))
        if name in CELL_AXES:
            axes, variances = principal_axes((cells - means[:, None]).flatten(0, 1), CELL_AXES[name])
            save(f"{name}.axes", axes)
            save(f"{name}.spread", variances.sqrt())
            save(f"{name}.origin", means.mean(0) @ axes)


def learn_probe(network: str, patches: Tensor) -> None:
    """`patches` is [images, turns, patches, width]. Every patch votes alone, which carries over to unseen scenes."""
    hidden = (torch.randn(patches.shape[-1] + 1, 128) * 0.03).requires_grad_()
    output = (torch.randn(129, 4) * 0.05).requires_grad_()
    steps, optimiser = 3000, torch.optim.AdamW([hidden, output], weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    for _ in range(steps):
        images, turns = torch.randint(len(patches), (256, 1)), torch.randint(4, (256, 1))
        sample = patches[images, turns, torch.randint(patches.shape[2], (256, 6))].float()
        votes = graphs.patch_votes(functional.dropout(sample, 0.1), hidden, output)
        together = functional.cross_entropy(votes.mean(1), turns[:, 0])
        alone = functional.cross_entropy(votes.transpose(1, 2), turns.expand(-1, 6))
        optimiser.zero_grad()
        (together + alone).backward()
        optimiser.step()
        schedule.step()
    save(f"{network}.probe.hidden", hidden.detach())
    save(f"{network}.probe.output", output.detach())


def learn_dino(network: str, pixels: Tensor) -> None:
    net = networks.Dino(network).bfloat16()
    with torch.no_grad():
        passes = [net(torch.stack([image.rot90(turns) for turns in range(4)])) for image in pixels]
    tokens, patches = (torch.stack(outputs) for outputs in zip(*passes))
    upright = patches[:, 0].float()
    save(f"{network}.token.centre", unit(tokens[:, 0].float().numpy()).mean(0))
    save(f"{network}.pooled.centre", unit(graphs.generalised_mean(upright).numpy()).mean(0))
    cells = graphs.patch_cells(upright).flatten(0, 1)
    axes, variances = principal_axes(cells - cells.mean(0), PATCH_AXES)
    save(f"{network}.patches.centre", cells.mean(0))
    save(f"{network}.patches.axes", axes * variances**-0.25)
    learn_probe(network, patches)


def main(data: Path, wallpapers: Path, names: list[str]) -> None:
    for name in names:
        torch.manual_seed(0)
        images = photos.scenes(wallpapers, 4) + photos.caltech(data) + photos.flowers(data, 4 if "res" in name else 16)
        side = NETWORKS[name].side
        # At 336 px a third of the photos give nearly as many patches.
        pixels = torch.from_numpy(photos.squares(images if side == 224 else images[::3], side))
        if name == "resnet50":
            learn_resnet(pixels)
        else:
            learn_dino(name, pixels)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
