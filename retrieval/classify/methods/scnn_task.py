"""What the shallow CNN's helper process is asked to do, and the files through which arrays pass."""

import msgspec

SIGNS_FILE = "signs.npy"
WEIGHTS_FILE = "weights.safetensors"
DECISIONS_FILE = "decisions.npy"


class Task(msgspec.Struct, frozen=True):
    # True: read the signs and write the weights. False: read the weights. The decisions are written either way.
    train: bool
    multi_label: bool = False
    epochs: int = 6
    seed: int = 0
    device: str = "auto"
