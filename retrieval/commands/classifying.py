"""train, classify and classifiers."""

from typing import TYPE_CHECKING, Any

import click

from indexer.choices import MAP_METHODS
from retrieval.commands.base import command, preset_option
from retrieval.commands.method_options import method_options, training_options
from retrieval.commands.printing import box_text, print_json, print_row, say, shown, shown_path

if TYPE_CHECKING:
    from retrieval.classify.results import ClassifierInfo
    from retrieval.collection import Collection


def _print_classifier(info: "ClassifierInfo", as_json: bool) -> None:
    if as_json:
        return print_json({**vars(info), **info.scores})
    print(f"{shown(info.name)}: {info.method}, {info.images} images, {len(info.classes)} classes")
    print(f"  {shown(', '.join(info.classes))}")
    for name, value in info.scores.items():
        print(f"  cross-validated {name.replace('_', ' ')}: {value:.1f}%")


@command()
@click.argument("name")
@click.option(
    "--labels", required=True, type=click.Path(), help="A folder with a folder for each class, or a CSV file."
)
@preset_option
@method_options
def train(
    collection: "Collection", as_json: bool, name: str, labels: str, preset: str | None, method: str, **given: Any
) -> None:
    """Train the classifier NAME, indexing the labelled photos if needed.

    \b
    Example:
      lookalike train pets --labels ~/labelled
    """
    if method not in MAP_METHODS and (given["network"] or given["stage"] or given["augment"]):
        raise click.UsageError("--network, --stage and --augment belong to the methods pca-svm and scnn.")
    _print_classifier(
        collection.train(name, labels, method=method, preset=preset, options=training_options(given)), as_json
    )


@command()
@click.argument("name")
@click.argument("paths", nargs=-1, type=click.Path())
@click.option("--draw", type=click.Path(file_okay=False), help="Also draw each label and box into this folder.")
def classify(collection: "Collection", as_json: bool, name: str, paths: tuple[str, ...], draw: str | None) -> None:
    """Label the given files or folders, or else the whole collection.

    \b
    Example:
      lookalike classify pets ~/Downloads
    """
    for one in collection.predictions(name, paths):
        label = "; ".join(one.labels or [one.label])
        print_json(one) if as_json else print_row(
            f"{one.score:.3f}", shown(label), shown_path(one.path), box_text(one.box)
        )
        if draw:
            from retrieval.outputs import free_name

            collection.draw((one.path, [(one.label, one.box or (0, 0, 1, 1))]), into=free_name(draw, one.path))


@command()
@click.option("--delete", metavar="NAME", help="Delete this classifier and its labels.")
def classifiers(collection: "Collection", as_json: bool, delete: str | None) -> None:
    """List the classifiers, or delete one.

    \b
    Example:
      lookalike classifiers --delete pets
    """
    if delete is not None:
        collection.delete_classifier(delete)
        return print_json({"deleted": delete}) if as_json else say(f"Deleted {delete}")
    known = collection.classifiers()
    for info in known:
        _print_classifier(info, as_json)
    if not known:
        say("There is no classifier yet: make one with lookalike train")


COMMANDS = (train, classify, classifiers)
