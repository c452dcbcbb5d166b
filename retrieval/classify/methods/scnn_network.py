"""The shallow CNN: a 1x1 convolution, max pooling and two fully connected layers. It runs as a helper process."""

import math
import sys
from pathlib import Path

import msgspec
import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from indexer.arrays import Array
from indexer.processes import run_as_helper
from indexer.runtime.engine import uses_cuda
from retrieval.classify.methods.scnn_task import DECISIONS_FILE, SIGNS_FILE, WEIGHTS_FILE, Task

_CHANNELS = 512
_POOLED_SIDE = 3
_HIDDEN = 1024
_BATCH = 64
# Few examples need more passes than `epochs` to get anywhere.
_MIN_STEPS = 40
# These log odds count as a decision of 1, like an SVM's margin.
_MARGIN_LOG_ODDS = 3.0


def shallow_cnn(channels: int, classes: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(channels, _CHANNELS, 1),
        nn.AdaptiveMaxPool2d(_POOLED_SIDE),
        # After the pooling: the maxima of a large map lie far from zero, and would kill the next layer.
        nn.BatchNorm2d(_CHANNELS),
        nn.ReLU(),
        nn.Flatten(),
        nn.Dropout(0.5),
        nn.Linear(_CHANNELS * _POOLED_SIDE**2, _HIDDEN),
        nn.ReLU(),
        nn.Linear(_HIDDEN, classes),
    )


def _device(task: Task) -> str:
    return "cuda" if uses_cuda(task.device) else "cpu"


def _logits(net: nn.Module, maps: Array, device: str) -> Tensor:
    with torch.autocast(device, torch.bfloat16, enabled=device == "cuda" or torch.cpu._is_avx512_bf16_supported()):
        return net(torch.tensor(maps, device=device).float().sqrt_()).float()


def _loss(logits: Tensor, signs: Tensor, task: Task) -> Tensor:
    if task.multi_label:
        return functional.binary_cross_entropy_with_logits(logits, signs.relu(), weight=signs.abs())
    return functional.cross_entropy(logits, signs.relu(), label_smoothing=0.1)


def train_network(maps: Array, signs: Array, task: Task) -> nn.Module:
    """On the rows of `maps` whose signs are not all zero."""
    device = _device(task)
    torch.manual_seed(task.seed)
    chance = np.random.default_rng(task.seed)
    net = shallow_cnn(maps.shape[1], signs.shape[1]).to(device)
    rows = np.flatnonzero(signs.any(axis=1))
    batches = math.ceil(len(rows) / _BATCH)
    epochs = max(task.epochs, math.ceil(_MIN_STEPS / batches))
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, total_steps=epochs * batches)
    for _ in range(epochs):
        for batch in np.array_split(chance.permutation(rows), batches):
            wanted = torch.tensor(signs[batch], device=device).float()
            optimiser.zero_grad()
            _loss(_logits(net, maps[batch], device), wanted, task).backward()
            optimiser.step()
            schedule.step()
    return net.eval()


@torch.inference_mode()
def decisions_of(net: nn.Module, maps: Array, task: Task) -> Array:
    """[views, classes]: log odds, scaled like an SVM's margins."""
    batches = [_logits(net, maps[start : start + _BATCH], _device(task)) for start in range(0, len(maps), _BATCH)]
    logits = torch.cat(batches)
    log_odds = logits if task.multi_label else logits.softmax(dim=1).logit(1e-6)
    return log_odds.cpu().numpy() / _MARGIN_LOG_ODDS


def _train_every_run(maps: Array, folder: Path, task: Task) -> Array:
    """Only the first run's weights are kept: the others are folds."""
    signs = np.load(folder / SIGNS_FILE)
    decisions = []
    for run in range(signs.shape[1]):
        net = train_network(maps, signs[:, run], task)
        if run == 0:
            save_file({name: tensor.cpu().numpy() for name, tensor in net.state_dict().items()}, folder / WEIGHTS_FILE)
        decisions.append(decisions_of(net, maps, task))
    return np.stack(decisions, axis=1)


def _stored_network(folder: Path, task: Task) -> nn.Module:
    weights = load_file(folder / WEIGHTS_FILE)
    net = shallow_cnn(channels=weights["0.weight"].shape[1], classes=len(weights["8.bias"]))
    net.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    return net.to(_device(task)).eval()


def main() -> None:
    task = msgspec.json.decode(sys.argv[1], type=Task)
    maps = np.load(sys.argv[2], mmap_mode="r")
    folder = Path(sys.argv[3])
    if task.train:
        decisions = _train_every_run(maps, folder, task)
    else:
        decisions = decisions_of(_stored_network(folder, task), maps, task)
    np.save(folder / DECISIONS_FILE, decisions)


if __name__ == "__main__":
    run_as_helper(main)
