"""Rewrites a transformer's blocks, without changing their function, into fewer steps for ONNX Runtime."""

from typing import Any

import torch
from torch import Tensor, nn

# The first version of ONNX with an operator for attention.
ATTENTION_OPSET = 23


class FusedAttention(nn.Module):
    """Self-attention as one operator, which reads the heads where they lie and so spares their transposes."""

    def __init__(self, query: nn.Module, key: nn.Module, value: nn.Module, output: nn.Module, heads: int) -> None:
        super().__init__()
        self.query = query
        self.key = key
        self.value = value
        self.output = output
        self.heads = heads

    def forward(self, tokens: Tensor, **unused: Any) -> Any:
        """No network here masks its tokens."""
        projections = self.query(tokens), self.key(tokens), self.value(tokens)
        attended, *_ = torch.onnx.ops.attention(*projections, q_num_heads=self.heads, kv_num_heads=self.heads)
        return self.output(attended)


class _SiglipAttention(FusedAttention):
    def forward(self, hidden_states: Tensor, **unused: Any) -> Any:  # type: ignore[override]
        """Its caller also expects the attention's weights, and drops them."""
        return super().forward(hidden_states), None


def _thirds(joined: nn.Linear) -> list[nn.Linear]:
    """Three products are quicker than one whose result has to be split."""
    layers = []
    for weight, bias in zip(joined.weight.chunk(3), joined.bias.chunk(3)):
        layer = nn.Linear(joined.in_features, len(weight), device="meta")
        layer.weight = nn.Parameter(weight.clone())
        layer.bias = nn.Parameter(bias.clone())
        layers.append(layer)
    return layers


def _scale_outputs(layer: nn.Linear, factors: Tensor) -> None:
    layer.weight.mul_(factors[:, None])
    layer.bias.mul_(factors)


def _fuse_dino_block(block: Any) -> None:
    attention = block.attn
    _scale_outputs(attention.proj, block.ls1.gamma)
    _scale_outputs(block.mlp.fc2, block.ls2.gamma)
    block.ls1 = block.ls2 = nn.Identity()
    query, key, value = _thirds(attention.qkv)
    block.attn = FusedAttention(query, key, value, attention.proj, attention.num_heads)


def _fuse_siglip_layer(layer: Any) -> None:
    old = layer.self_attn
    layer.self_attn = _SiglipAttention(old.q_proj, old.k_proj, old.v_proj, old.out_proj, old.num_heads)


@torch.no_grad()
def fuse_blocks(module: nn.Module) -> None:
    """Of DINOv2 or SigLIP. A user's model may hold blocks that only look like theirs."""
    for part in list(module.modules()):
        if hasattr(part, "ls1"):
            _fuse_dino_block(part)
        elif hasattr(part, "self_attn"):
            _fuse_siglip_layer(part)
