"""What happens when a GPU fails, played on torch's CPU device."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from benchmarks.direct import jobs_for
from indexer.decode.source import read_source
from indexer.errors import LookalikeError
from indexer.features.descriptor import Descriptor
from indexer.features.extractor import Extractor
from indexer.features.jobs import Described, Task
from indexer.features.resnet import SUMMARY
from indexer.runtime import cuda, engine
from indexer.runtime.cpu import OnnxEngine

DESCRIPTOR = Descriptor()


@pytest.fixture(scope="module")
def module():
    return cuda.TorchEngine("cpu").prepare(SUMMARY)


@pytest.fixture
def card(module, monkeypatch):
    monkeypatch.setattr(cuda.graphs, "build", lambda graph: module)
    return cuda.TorchEngine("cpu")


@pytest.fixture(scope="module")
def files(samples):
    return sorted(samples.iterdir())[:5]


def vectors(on, files, device="auto"):
    outcomes = sorted(Extractor(Task.of([DESCRIPTOR], 0, device), on)(jobs_for(files)), key=lambda one: one.number)
    return DESCRIPTOR.decode([one.blobs[DESCRIPTOR.key] for one in outcomes])


def limit_memory(monkeypatch, owner, step, room):
    """The step fails for more than `room` pictures."""
    original = getattr(owner, step)

    def limited(pictures, *arguments):
        if step == "prepare" or len(pictures) > room:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return original(pictures, *arguments)

    monkeypatch.setattr(owner, step, limited)


@pytest.mark.parametrize("step", ["load", "resize", "forward"])
def test_too_little_memory_halves_the_batch(card, module, files, monkeypatch, step):
    expected = vectors(card, files)
    limit_memory(monkeypatch, module if step == "forward" else card, step, room=2)
    assert (vectors(card, files, "cuda") * expected).sum(axis=1).min() > 0.999


@pytest.mark.parametrize("step", ["prepare", "load", "resize", "forward"])
def test_with_no_memory_auto_goes_on_with_the_cpu(card, module, files, monkeypatch, caplog, step):
    limit_memory(monkeypatch, module if step == "forward" else card, step, room=0)
    assert (vectors(card, files) == vectors(OnnxEngine(1), files)).all()
    assert caplog.text.count("Going on with the CPU") == 1
    with pytest.raises(LookalikeError, match=r"out of memory.*--device cpu"):
        vectors(card, files, "cuda")


def test_features_that_are_not_finite_are_never_returned(card, module, files, monkeypatch):
    forward = module.forward

    def overflowing(pixels):
        is_grey = (pixels[..., 0] == pixels[..., 1]).flatten(1).all(dim=1)
        first, *others = forward(pixels)
        return (first.masked_fill(is_grey[:, None], torch.nan), *others)

    monkeypatch.setattr(module, "forward", overflowing)
    outcomes = Extractor(Task.of([DESCRIPTOR], 0, "cuda"), card)(jobs_for(files))
    assert [files[one.number].stem for one in outcomes if isinstance(one, Described)] == [
        "astronaut",
        "chelsea",
        "coffee",
    ]
    assert np.isfinite(vectors(card, files)).all()


def test_a_card_without_kernels_is_passed_over(monkeypatch, caplog):
    def no_kernel(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available")

    monkeypatch.setattr(engine, "_has_cuda_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert engine.uses_cuda.__wrapped__("auto") is False
    assert "no kernel image" in caplog.text
    with pytest.raises(LookalikeError, match="no kernel image"):
        engine.uses_cuda.__wrapped__("cuda")


def test_nothing_is_queued_while_jpegs_are_decoded(card, files, monkeypatch):
    events = []
    decoding = threading.Event()
    decode_jpeg = cuda.decode_jpeg

    def slow_decoder(*arguments):
        decoding.set()
        threading.Event().wait(0.3)
        events.append("decoded")
        return decode_jpeg(*arguments)

    def other_thread():
        decoding.wait()
        card.put(np.zeros(1))
        events.append("queued")

    monkeypatch.setattr(cuda, "decode_jpeg", slow_decoder)
    monkeypatch.setattr(card, "_finish_queued_work", lambda: events.append("synchronised"))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(other_thread)
        card.load([read_source(str(files[0]))], 224)
    assert events == ["synchronised", "decoded", "synchronised", "queued"]
