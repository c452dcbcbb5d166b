"""ResFeats with the shallow CNN: a 1x1 convolution, max pooling and two fully connected layers."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from indexer.arrays import Array
from indexer.runtime.engine import uses_cuda
from retrieval.classify.examples import MARGIN_LOG_ODDS, Decisions, Examples, Weights
from retrieval.classify.methods.map_store import map_blocks, over_views, stored_maps, views_in
from retrieval.classify.options import TrainingOptions

_CHANNELS, _POOLED_SIDE, _HIDDEN = 512, 3, 1024
_BATCH = 64
# Few examples need more passes than `epochs` to get anywhere.
_MIN_STEPS = 40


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


def _logits(net: nn.Module, maps: Array, device: str) -> Tensor:
    with torch.autocast(device, torch.bfloat16, enabled=device == "cuda" or torch.cpu._is_avx512_bf16_supported()):
        return net(torch.tensor(maps, device=device).float().sqrt_()).float()


def train_network(maps: Array, signs: Array, options: TrainingOptions, device: str) -> nn.Module:
    """On the rows of `maps` whose signs are not all zero."""
    torch.manual_seed(options.seed)
    net = shallow_cnn(maps.shape[1], signs.shape[1]).to(device)
    rows, chance = np.flatnonzero(signs.any(axis=1)), np.random.default_rng(options.seed)
    batches = math.ceil(len(rows) / _BATCH)
    epochs = max(options.epochs, math.ceil(_MIN_STEPS / batches))
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, total_steps=epochs * batches)
    for _ in range(epochs):
        for batch in np.array_split(chance.permutation(rows), batches):
            logits, wanted = _logits(net, maps[batch], device), torch.tensor(signs[batch], device=device).float()
            if options.multi_label:
                loss = functional.binary_cross_entropy_with_logits(logits, wanted.relu(), wanted.abs())
            else:
                loss = functional.cross_entropy(logits, wanted.relu(), label_smoothing=0.1)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return net.eval()


@torch.inference_mode()
def decisions_of(net: nn.Module, maps: Array, options: TrainingOptions, device: str) -> Array:
    """Log odds, scaled like an SVM's margins."""
    logits = torch.cat([_logits(net, maps[start : start + _BATCH], device) for start in range(0, len(maps), _BATCH)])
    odds = logits if options.multi_label else logits.softmax(dim=1).logit(1e-6)
    return over_views(odds.cpu().numpy() / MARGIN_LOG_ODDS, options)


def _device(examples: Examples) -> str:
    return "cuda" if uses_cuda(examples.device) else "cpu"


def fit(examples: Examples, signs: Array, options: TrainingOptions) -> tuple[Weights, Array]:
    device, decisions = _device(examples), []
    weights: Weights = {}
    with stored_maps(examples, options) as maps:
        for run in signs.repeat(views_in(options), axis=0).transpose(1, 0, 2):
            net = train_network(maps, run, options, device)
            weights = weights or {name: tensor.cpu().numpy() for name, tensor in net.state_dict().items()}
            decisions.append(decisions_of(net, maps, options, device))
    return weights, np.stack(decisions, axis=1)


def decide(examples: Examples, weights: Weights, options: TrainingOptions) -> Iterator[Decisions]:
    device, net = _device(examples), shallow_cnn(weights["0.weight"].shape[1], len(weights["8.bias"]))
    net.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    net.to(device).eval()
    return (Decisions(decisions_of(net, maps, options, device)) for maps in map_blocks(examples, options))
