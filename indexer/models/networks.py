"""The pretrained networks as torch modules that take uint8 pixels [images, height, width, 3]."""

from itertools import pairwise
from typing import Any

import torch
import torchvision
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from indexer.errors import LookalikeError, reason_of, require_extra
from indexer.models.downloads import model_file
from indexer.models.zoo import NETWORKS

_TIMM_VGG_NAMES = {"pre_logits.fc1": "classifier.0", "pre_logits.fc2": "classifier.3", "head.fc": "classifier.6"}


class Normalise(nn.Module):
    scale: Tensor
    shift: Tensor

    def __init__(
        self, mean: tuple[float, ...] = (0.485, 0.456, 0.406), deviation: tuple[float, ...] = (0.229, 0.224, 0.225)
    ) -> None:
        super().__init__()
        self.register_buffer("scale", 1 / 255 / torch.tensor(deviation))
        self.register_buffer("shift", torch.tensor(mean) / torch.tensor(deviation))

    def forward(self, pixels: Tensor) -> Tensor:
        # Whole rows at a time: ONNX Runtime is slow to broadcast over three channels.
        width = pixels.shape[2]
        rows = pixels.flatten(2).to(self.scale.dtype) * self.scale.repeat(width) - self.shift.repeat(width)
        return rows.unflatten(2, (width, 3)).permute(0, 3, 1, 2)


class ResNet(nn.Module):
    pool_side = 1

    def __init__(self, name: str) -> None:
        super().__init__()
        self.normalise = Normalise()
        self.net = _classifier(name).eval()
        # Batch norm folded into its convolution spares the GPU a pass over every map.
        layers = dict(self.net.named_modules())
        for (before, convolution), (after, norm) in pairwise(layers.items()):
            if isinstance(norm, nn.BatchNorm2d):
                self.net.set_submodule(before, fuse_conv_bn_eval(convolution, norm))
                self.net.set_submodule(after, nn.Identity())

    def stages(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Res3d, Res4f and Res5c."""
        net = self.net
        res3 = net.layer2(net.layer1(net.maxpool(net.relu(net.bn1(net.conv1(self.normalise(pixels)))))))
        res4 = net.layer3(res3)
        return res3, res4, net.layer4(res4)

    def last_map(self, pixels: Tensor) -> Tensor:
        return self.stages(pixels)[2]

    def head(self, last_map: Tensor) -> tuple[Tensor, ...]:
        """pool5, fc1, fc2 and fc3. The pooled feature stands for the layers that a ResNet lacks."""
        pooled = last_map.mean((2, 3))
        return pooled, pooled, pooled, self.net.fc(pooled)


class PlainNet(nn.Module):
    """VGG-16 or AlexNet."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.normalise = Normalise()
        net = _classifier(name)
        self.features = net.features
        self.pool_side = net.avgpool.output_size[0]
        self.fc1, self.fc2, self.fc3 = (layer for layer in net.classifier if isinstance(layer, nn.Linear))

    def last_map(self, pixels: Tensor) -> Tensor:
        return self.features(self.normalise(pixels))

    def head(self, last_map: Tensor) -> tuple[Tensor, ...]:
        pool5 = last_map.flatten(1)
        fc1 = self.fc1(pool5).relu()
        fc2 = self.fc2(fc1).relu()
        return pool5, fc1, fc2, self.fc3(fc2)


def _classifier(name: str) -> Any:
    path = model_file(name)
    with torch.device("meta"):
        net = torchvision.models.get_model(name)
    shapes = {key: tensor.shape for key, tensor in net.state_dict().items()}
    try:
        weights = {key: torch.tensor(0) for key in shapes if key.endswith("num_batches_tracked")}
        for key, tensor in load_file(path).items():
            layer, _, part = key.rpartition(".")
            key = f"{_TIMM_VGG_NAMES.get(layer, layer)}.{part}"
            weights[key] = tensor.float().reshape(shapes[key])
        net.load_state_dict(weights, assign=True)
    except (KeyError, RuntimeError, SafetensorError) as error:
        raise LookalikeError(f"{path} holds no {name} weights ({reason_of(error)}): delete or replace it") from error
    return net


def convolutional(name: str) -> ResNet | PlainNet:
    return (ResNet(name) if name.startswith("resnet") else PlainNet(name)).eval()


class Dino(nn.Module):
    def __init__(self, name: str, side: int | None = None) -> None:
        import timm

        super().__init__()
        network = NETWORKS[name]
        self.normalise = Normalise()
        self.net = timm.create_model(
            str(network.repository).removeprefix("timm/"),
            pretrained=True,
            pretrained_cfg_overlay={"file": str(model_file(name))},
            img_size=side or network.side,
        )
        self.eval()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The class token [images, width] and the patch tokens [images, patches, width]."""
        tokens = self.net.forward_features(self.normalise(pixels))
        return tokens[:, 0], tokens[:, self.net.num_prefix_tokens :]


def siglip() -> Any:
    require_extra("transformers", "text", "search by text")
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model_file("siglip", "config.json")
    return transformers.SiglipModel.from_pretrained(model_file("siglip").parent, attn_implementation="eager").eval()
