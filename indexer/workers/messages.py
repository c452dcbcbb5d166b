"""What the indexer and its workers say to each other, as length-prefixed MessagePack."""

from typing import IO, Any

import msgspec

from indexer.features.jobs import Job, Outcome, Task


class Setup(msgspec.Struct, tag=True):
    """Opens a run."""

    task: Task
    files: int


class Work(msgspec.Struct, tag=True):
    jobs: dict[int, Job]


class Ready(msgspec.Struct, tag=True):
    # How many files keep this worker busy, and how many such workers the machine should run.
    window: int
    processes: int
    seconds_a_picture: float | None


class Notice(msgspec.Struct, tag=True):
    """A message for the user."""

    level: int
    message: str


class Fatal(msgspec.Struct, tag=True):
    """No file is to blame, and the run cannot go on."""

    message: str


Request = Setup | Work
Reply = Ready | Notice | Fatal | list[Outcome]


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
