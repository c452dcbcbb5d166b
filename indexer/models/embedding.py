"""Any image model of timm, as a torch module that gives one vector a picture."""

import numpy as np
import timm
import torch
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional

from indexer.errors import LookalikeError, reason_of
from indexer.models.downloads import model_file
from indexer.models.networks import Normalise
from indexer.models.zoo import Network
from indexer.samples import sample_photos


def sample_squares(side: int) -> Tensor:
    """The sample photos as uint8 [photos, side, side, 3]."""
    squares = []
    for path in sample_photos().values():
        with Image.open(path) as image:
            squares.append(np.asarray(image.convert("RGB").resize((side, side), Image.Resampling.BICUBIC)))
    return torch.from_numpy(np.stack(squares))


def _without_classifier(network: Network) -> nn.Module:
    path = model_file(network)
    try:
        return timm.create_model(
            network.architecture,
            pretrained=True,
            pretrained_cfg_overlay={"file": str(path), "custom_load": False, "input_size": (3, *[network.side] * 2)},
            num_classes=0,
        )
    except (KeyError, RuntimeError, SafetensorError) as error:
        raise LookalikeError(f"{path} holds no weights of {network.architecture}: {reason_of(error)}") from error


class Embedding(nn.Module):
    """The model's pooled output at unit length, less its mean on the sample photos, which all pictures share."""

    centre: Tensor

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.net = _without_classifier(network).eval()
        published = self.net.pretrained_cfg
        self.normalise = Normalise(published["mean"], published["std"])  # type: ignore[index, arg-type]
        with torch.no_grad():
            samples = [self._pooled(square[None]) for square in sample_squares(network.side)]
        self.register_buffer("centre", torch.cat(samples).mean(dim=0))

    def _pooled(self, pixels: Tensor) -> Tensor:
        return functional.normalize(self.net(self.normalise(pixels)).flatten(1))

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return (self._pooled(pixels) - self.centre,)
