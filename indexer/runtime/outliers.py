"""Rewrites a transformer, without changing its function, so that int8 suits it.

A few tokens hold values hundreds of times the usual size. With one scale for all tokens, the rest would round to zero.
"""

from typing import Any

import torch
from torch import Tensor, nn

# Largest input over the typical one, from which a layer is worth a scale for each token.
_OUTLIER_RATIO = 45


class TokenScaled(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.linear = linear

    def forward(self, tokens: Tensor) -> Tensor:
        scale = tokens.abs().amax(dim=-1, keepdim=True) + 1e-6
        return (tokens * (1 / scale)) @ self.linear.weight.T * scale + self.linear.bias


def _has_bias(layer: object, kind: type[nn.Module]) -> bool:
    return isinstance(layer, kind) and layer.bias is not None


def _fold(norm: Any, linear: Any) -> None:
    """Moves the norm's gain into the next layer, since a plain normalised value cannot be large."""
    if not (_has_bias(norm, nn.LayerNorm) and _has_bias(linear, nn.Linear)):
        return
    linear.bias.add_(linear.weight @ norm.bias)
    linear.weight.mul_(norm.weight)
    norm.weight.fill_(1)
    norm.bias.zero_()


@torch.no_grad()
def fold_norms(module: nn.Module) -> None:
    from timm.layers import Attention, Mlp
    from timm.models.vision_transformer import Block

    block: Any
    for block in module.modules():
        if type(block) is Block and type(block.attn) is Attention and type(block.mlp) is Mlp:
            _fold(block.norm1, block.attn.qkv)
            _fold(block.norm2, block.mlp.fc1)


@torch.no_grad()
def scale_outlying_tokens(module: nn.Module, example: Tensor) -> None:
    ratios: dict[nn.Module, float] = {}

    def measure(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        if inputs[0].dim() == 3:
            ratios[layer] = float(inputs[0].abs().max() / inputs[0].square().mean(dim=-1).sqrt().median())

    hooks = [layer.register_forward_pre_hook(measure) for layer in module.modules() if isinstance(layer, nn.Linear)]
    module(example)
    for hook in hooks:
        hook.remove()
    for name, layer in list(module.named_modules()):
        if isinstance(layer, nn.Linear) and layer.bias is not None and ratios.get(layer, 0) > _OUTLIER_RATIO:
            module.set_submodule(name, TokenScaled(layer))
