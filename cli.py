"""The `lookalike` command."""

import eval.commands
from retrieval.commands import audit, classifying, datasets, duplicates, gallery, indexing, listing, searching
from retrieval.commands.base import lookalike, run

for area in (indexing, searching, listing, duplicates, classifying, datasets, audit, gallery, eval.commands):
    for command in area.COMMANDS:
        lookalike.add_command(command)


def main() -> None:
    run(lookalike)


if __name__ == "__main__":
    main()
