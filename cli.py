"""The `lookalike` command."""

from eval.commands import evaluate, reproduce
from retrieval.commands import classifying, gallery, looking, upkeep
from retrieval.commands.frame import lookalike, run

for command in (
    *(upkeep.index, upkeep.info, upkeep.remove, upkeep.convert, upkeep.check, upkeep.export),
    *(looking.search, looking.explain, looking.duplicates),
    *(classifying.train, classifying.classify, classifying.classifiers),
    *(gallery.serve, gallery.demo),
    *(evaluate, reproduce),
):
    lookalike.add_command(command)


def main() -> None:
    run(lookalike)


if __name__ == "__main__":
    main()
