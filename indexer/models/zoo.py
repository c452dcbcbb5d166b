"""The pretrained networks by name."""

import msgspec

WEIGHTS_FILE = "model.safetensors"


class Network(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    repository: str | None = None
    revision: str | None = None
    # XXH3-128 of the weights. The shipped probes, axes and ranges were measured with exactly these.
    digest: str | None = None
    # The side of the squares that it takes.
    side: int = 224
    # For a user's model: timm's name for it, and its weights if they come from no repository.
    architecture: str | None = None
    file: str | None = None


NETWORKS = {
    network.name: network
    for network in (
        Network(
            "resnet18",
            "timm/resnet18.a1_in1k",
            revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
            digest="c88f7db97616cc1657366aba3bc62f0d",
        ),
        Network(
            "resnet50",
            "timm/resnet50.tv_in1k",
            revision="78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
            digest="7cae3141d1b898392c049d450d3d9727",
        ),
        Network("resnet152", "timm/resnet152.tv_in1k"),
        Network(
            "vgg16",
            "timm/vgg16.tv_in1k",
            revision="b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
            digest="02f0a64f0161a9b6c572ac9a28c6ec79",
        ),
        Network("alexnet"),
        Network(
            "dinov2-small",
            "timm/vit_small_patch14_reg4_dinov2.lvd142m",
            revision="c04b5193082a8d5b0c4856c7937384a48136c5de",
            digest="28456549493b620fcb8652a6a795f589",
        ),
        Network(
            "dinov2-base",
            "timm/vit_base_patch14_dinov2.lvd142m",
            revision="4685c99dabffe5affac90bd99dbffd25801ae58d",
            digest="17b74aa96047d60b501b4f4034c46b1e",
            side=336,
        ),
        Network(
            "siglip",
            "google/siglip-base-patch16-224",
            revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
            digest="49c15b22d3f5427af15fb2fea7c40d19",
        ),
    )
}

# Of the files that a network needs beside its weights.
OTHER_DIGESTS = {
    ("siglip", "config.json"): "58c82c50a9dc77d632662ac6c6a8ef02",
    ("siglip", "tokenizer.json"): "26b2ca2cc00a71a9a48b4ef568734193",
}

# No shipped array was measured on these, so LOOKALIKE_WEIGHTS may hold other weights for them.
REPLACEABLE = ("resnet18", "resnet152", "alexnet")
