"""Looks a model up among timm's, in a process of its own: `python -m indexer.models.timm_names NAME`."""

import sys
from difflib import get_close_matches

import msgspec
import timm

from indexer.errors import LookalikeError
from indexer.models.zoo import Network
from indexer.processes import run_as_helper

_LARGEST_SIDE = 1024


def look_up(name: str) -> Network:
    """`name` is an architecture, with or without the tag of its weights."""
    architecture, _, tag = name.partition(".")
    if not timm.is_model(architecture):
        raise _unknown(name, timm.list_models())
    try:
        published = timm.get_pretrained_cfg(name)
    except RuntimeError:
        raise _unknown(name, timm.list_pretrained()) from None
    if published is None:
        return Network(name, architecture=architecture)
    tag = tag or published.tag
    full_name = f"{architecture}.{tag}" if tag else architecture
    side = min(max(published.input_size[1:]), _LARGEST_SIDE)
    return Network(name, published.hf_hub_id, side=side, architecture=full_name)


def _unknown(name: str, known: list[str]) -> LookalikeError:
    close = get_close_matches(name, known, 3)
    advice = f"did you mean {', '.join(close)}?" if close else "timm.list_pretrained() lists them"
    return LookalikeError(f"timm has no model {name!r}: {advice}")


def main() -> None:
    sys.stdout.buffer.write(msgspec.json.encode(look_up(sys.argv[1])))


if __name__ == "__main__":
    run_as_helper(main)
