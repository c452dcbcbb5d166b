"""What every benchmark script shares: its arguments and its rows."""

import argparse
from collections.abc import Callable, Mapping
from pathlib import Path


def row(measure: str, value: float | str, target: str = "") -> None:
    shown = value if isinstance(value, str) else f"{value:.2f}"
    print(f"| {measure} | {shown} | {target} |", flush=True)


def main(description: str | None, sections: Mapping[str, Callable[[argparse.Namespace], None]], *folders: str) -> None:
    """Runs the named sections, or all. Each of `folders` becomes an option."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(sections)}")
    for name in ("work", *folders):
        parser.add_argument(f"--{name}", type=lambda text: Path(text).resolve(), required=True)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print("| Measure | Result | Target |\n| --- | --- | --- |")
    for name in arguments.sections or sections:
        sections[name](arguments)
