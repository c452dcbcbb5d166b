"""What the indexer and its workers say to each other, as length-prefixed MessagePack."""

from typing import IO, Any

import msgspec

from indexer.presets import Recipe


class Task(msgspec.Struct, frozen=True):
    """What to compute for every file of a run."""

    recipe: Recipe
    describe: bool = True
    text: bool = False
    device: str = "auto"


class Ready(msgspec.Struct, tag=True):
    # How many files keep this worker busy, and how many such workers the machine should run.
    window: int
    processes: int
    seconds_a_picture: float | None


class Fatal(msgspec.Struct, tag=True):
    """No file is to blame, and the run cannot go on."""

    message: str


class Described(msgspec.Struct, tag=True):
    path: bytes
    digest: bytes
    size: int
    width: int
    height: int
    taken: str | None
    damage: str | None
    parts: dict[str, bytes]


class Failed(msgspec.Struct, tag=True):
    path: bytes
    reason: str
    # The fault may pass without the file changing: a network drive's hiccup, a missing extra.
    passing: bool = False


Outcome = Described | Failed
Reply = Ready | Fatal | list[Outcome]


def send(pipe: IO[bytes], message: object) -> None:
    body = msgspec.msgpack.encode(message)
    pipe.write(len(body).to_bytes(4))
    pipe.write(body)
    pipe.flush()


def receive(pipe: IO[bytes], kind: Any) -> Any:
    """None once the other side has gone."""
    length = int.from_bytes(pipe.read(4))
    body = pipe.read(length)
    return msgspec.msgpack.decode(body, type=kind) if body and len(body) == length else None
