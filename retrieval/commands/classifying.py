"""train, classify and classifiers."""

from typing import TYPE_CHECKING, Any

import click

from retrieval.commands.base import command, preset_option
from retrieval.commands.method_options import method_options, training_options
from retrieval.commands.printing import box_text, print_json, print_row, say, shown, shown_path

if TYPE_CHECKING:
    from retrieval.classify.results import ClassifierInfo, Prediction
    from retrieval.collection import Collection

LABELS_HELP = "A folder with a folder for each class, or a CSV or .xlsx table of files and labels."


def _print_classifier(info: "ClassifierInfo", as_json: bool) -> None:
    if as_json:
        print_json({**vars(info), **info.scores})
        return
    state = f"{info.variant or info.method}, {info.images} images" if info.trained else "not trained yet"
    print(f"{shown(info.name)}: {state}, {len(info.classes)} classes")
    print(f"  {shown(', '.join(info.classes))}")
    for name, value in info.scores.items():
        print(f"  cross-validated {name.replace('_', ' ')}: {value:.1f}%")


@command()
@click.argument("name")
@click.option("--labels", type=click.Path(), help=LABELS_HELP)
@click.option("--classes", metavar="A,B,...", help="Only the classes' names. It needs text features, and no labels.")
@preset_option
@method_options
def train(
    collection: "Collection",
    as_json: bool,
    name: str,
    labels: str | None,
    classes: str | None,
    preset: str | None,
    method: str | None,
    **given: Any,
) -> None:
    """Train the classifier NAME. The labelled photos are indexed if needed.

    With neither --labels nor --classes, train it again on its stored labels, with its options.

    \b
    Example:
      lookalike train pets --labels ~/labelled
      lookalike train pets --classes cat,dog,rabbit
    """
    if labels is not None and classes is not None:
        raise click.UsageError("Give --labels or --classes, not both.")
    if labels is None and classes is None and not collection.classifiers():
        raise click.UsageError("Give --labels or --classes.")
    has_options = any(value is not None for value in given.values())
    options = training_options(given) if has_options else None
    info = collection.train(name, labels, classes=classes, method=method, preset=preset, options=options)
    _print_classifier(info, as_json)


def _print_prediction(prediction: "Prediction", as_json: bool) -> None:
    if as_json:
        print_json({name: value for name, value in vars(prediction).items() if name != "per_label" or value})
        return
    for one in prediction.each_label():
        doubt = "unsure" if one.unsure else None
        print_row(f"{one.score:.3f}", shown(one.label), shown_path(prediction.path), box_text(one.box), doubt)


def _draw_prediction(collection: "Collection", prediction: "Prediction", folder: str) -> None:
    from retrieval.outputs import free_name

    corner = (0, 0, 1, 1)
    boxes = [(one.label, one.box) for one in prediction.each_label() if one.box]
    all_labels = "; ".join(prediction.labels or [prediction.label])
    collection.draw((prediction.path, boxes or [(all_labels, corner)]), into=free_name(folder, prediction.path))


@command()
@click.argument("name")
@click.argument("paths", nargs=-1, type=click.Path())
@click.option("--draw", type=click.Path(file_okay=False), help="Also draw each label and box into this folder.")
def classify(collection: "Collection", as_json: bool, name: str, paths: tuple[str, ...], draw: str | None) -> None:
    """Label photos with the classifier NAME. Without files or folders, it labels the whole collection.

    \b
    Example:
      lookalike classify pets ~/Downloads
    """
    for prediction in collection.predictions(name, *paths):
        _print_prediction(prediction, as_json)
        if draw:
            _draw_prediction(collection, prediction, draw)


def _report(as_json: bool, record: dict[str, str], message: str) -> None:
    if as_json:
        print_json(record)
    else:
        say(message)


@command()
@click.option("--save", type=(str, click.Path(dir_okay=False)), metavar="NAME FILE", help="Write one into a file.")
@click.option("--load", type=click.Path(dir_okay=False), help="Add one that was saved with the same preset.")
@click.option("--as", "new_name", metavar="NAME", help="The name for the loaded one [default: its own].")
@click.option("--delete", metavar="NAME", help="Delete this classifier and its labels.")
def classifiers(
    collection: "Collection",
    as_json: bool,
    save: tuple[str, str] | None,
    load: str | None,
    new_name: str | None,
    delete: str | None,
) -> None:
    """List the classifiers, or save, load or delete one.

    \b
    Example:
      lookalike classifiers --save pets pets.safetensors
      lookalike classifiers --load pets.safetensors --collection other
    """
    if sum(action is not None for action in (save, load, delete)) > 1:
        raise click.UsageError("Give one of --save, --load and --delete.")
    if new_name is not None and load is None:
        raise click.UsageError("--as belongs to --load.")
    if save is not None:
        name, file = save
        path = collection.save_classifier(name, file)
        _report(as_json, {"saved": name, "path": str(path)}, f"Saved {name} as {path}")
    elif load is not None:
        _print_classifier(collection.load_classifier(load, new_name), as_json)
    elif delete is not None:
        collection.delete_classifier(delete)
        _report(as_json, {"deleted": delete}, f"Deleted {delete}")
    else:
        known = collection.classifiers()
        for info in known:
            _print_classifier(info, as_json)
        if not known:
            say("There is no classifier yet: make one with lookalike train")


COMMANDS = (train, classify, classifiers)
