"""Learns the direction that SigLIP gives to meaningless text: python -m training.nonsense"""

import random
import string

import numpy as np

from indexer.features.text import embed_text
from indexer.models.learned import FOLDER
from indexer.runtime.cpu import OnnxEngine

_WORDS = 64


def main() -> None:
    chance = random.Random(1)
    engine = OnnxEngine(1)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(5, 12))) for _ in range(_WORDS)]
    mean = np.mean([embed_text(engine, word) for word in words], axis=0)
    np.save(FOLDER / "siglip.nonsense.npy", mean.astype(np.float32))


if __name__ == "__main__":
    main()
