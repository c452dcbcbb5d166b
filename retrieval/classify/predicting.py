"""Labels pictures with a stored classifier."""

from collections.abc import Iterator, Sequence

import numpy as np

from indexer.arrays import Array, batched
from indexer.boxes import in_pixels
from indexer.errors import LookalikeError
from indexer.features.descriptor import Descriptor
from indexer.features.fingerprint import Fingerprint
from indexer.locations import first_reachable
from indexer.progress import log, progress_bar
from indexer.store import catalog
from indexer.store import features as stored
from indexer.store.store import Store
from retrieval.classify import storage
from retrieval.classify.examples import MARGIN_LOG_ODDS, Decisions, Examples, OutsideExamples, StoredExamples
from retrieval.classify.methods.registry import method_named
from retrieval.classify.results import ClassifierInfo, Prediction
from retrieval.describer import DescribedImage, Describer

_OUTSIDE_BLOCK = 512


def usable_classifier(store: Store, name: str) -> storage.Classifier:
    classifier = storage.load_classifier(store, name)
    features = store.features_or_default()
    if classifier.description.recipe not in (None, features.key):
        raise LookalikeError(
            f"{name} was trained on other features: train it again, or run lookalike convert {features.recipe.name}"
        )
    return classifier


def decide(classifier: storage.Classifier, examples: Examples) -> Iterator[Decisions]:
    """Block by block."""
    description = classifier.description
    if len(examples):
        yield from method_named(description.info.method).decide(examples, classifier.weights, description.options)


def decisions_on(store: Store, device: str, name: str, paths: Sequence[str], keep_maps: bool) -> Array:
    with store.reading() as connection:
        rows = catalog.files_at(connection, paths)
    ids = [picture for path in paths if path in rows and (picture := rows[path].picture)]
    if len(ids) < len(paths):
        raise LookalikeError("some of the files are not indexed: index them first")
    blocks = decide(usable_classifier(store, name), StoredExamples(store, ids, device, keep_maps))
    return np.vstack([block.values for block in blocks])


def _applying(info: ClassifierInfo, values: Array) -> Array:
    """[pictures, classes]. The best class always applies."""
    best = values.argmax(axis=1)[:, None] == np.arange(values.shape[1])
    return best | (values > 0) if info.multi_label else best


def _predictions(
    classifier: storage.Classifier, examples: Examples, homes: Sequence[tuple[int | None, list[str]]]
) -> Iterator[Prediction]:
    """`homes` has the id and the paths of each example."""
    info = classifier.description.info
    files = examples.files() if info.method == "carr" else []
    position = 0
    for values, boxes in decide(classifier, examples):
        scores = (0.5 + 0.5 * np.tanh(MARGIN_LOG_ODDS / 2 * values.max(axis=1).astype(float))).round(4).tolist()
        for at, (best, applying) in enumerate(zip(values.argmax(axis=1), _applying(info, values))):
            labels = (
                [info.classes[one] for one in np.argsort(-values[at]) if applying[one]] if info.multi_label else None
            )
            box = None if boxes is None else in_pixels(boxes[at, best], files[position].width, files[position].height)
            picture, paths = homes[position]
            position += 1
            yield from (Prediction(path, info.classes[best], scores[at], picture, labels, box) for path in paths)


def _every_picture(store: Store, classifier: storage.Classifier, ids: Array | None = None) -> dict[int, list[str]]:
    descriptor = store.features()[Descriptor]
    with store.reading() as connection:
        homes = catalog.paths_of(
            connection, stored.pictures_with(connection, descriptor) if ids is None else ids.tolist()
        )
    if classifier.description.recipe is not None:
        return homes
    online = {picture: paths for picture, paths in homes.items() if first_reachable(paths)}
    if len(online) < len(homes):
        log.warning("%d offline photos are left out, since this method opens them", len(homes) - len(online))
    return online


def classify(store: Store, describer: Describer, name: str, paths: Sequence[str]) -> Iterator[Prediction]:
    classifier = usable_classifier(store, name)
    if paths:
        yield from _classify_files(store, describer, classifier, paths)
        return
    homes = _every_picture(store, classifier)
    yield from _predictions(classifier, StoredExamples(store, list(homes), describer.device), list(homes.items()))


def _classify_files(
    store: Store, describer: Describer, classifier: storage.Classifier, paths: Sequence[str]
) -> Iterator[Prediction]:
    """Photos outside the collection are described, and not added."""
    from indexer.sync.scope import photo_files

    files = sorted(photo_files(store, paths))
    if not files:
        raise LookalikeError(f"there are no photos in {paths[0]}")
    features = store.features_or_default()
    opens_photos = classifier.description.recipe is None
    wanted = [Fingerprint()] if opens_photos else [*features.of_preset, *features.own]
    errors = []
    with progress_bar("Labelling", len(files)) as advance:
        for block in batched(describer.describe_many(files, wanted), _OUTSIDE_BLOCK):
            images = [image for image in block if isinstance(image, DescribedImage)]
            errors += [error for error in block if isinstance(error, LookalikeError)]
            homes = [(image.picture, [image.name]) for image in images]
            yield from _predictions(classifier, OutsideExamples(features, images, describer.device), homes)
            advance(len(block))
    if len(errors) == len(files):
        raise errors[0]
    for error in errors:
        log.warning("Left out: %s", error)


def pictures_labelled(store: Store, device: str, wanted: str, among: Array | None) -> Array:
    """Sorted ids. `wanted` is CLASSIFIER=LABEL, or a label that only one classifier has."""
    known = {name: description.info for name, description in storage.descriptions(store).items()}
    matches = [
        (name, column)
        for name, info in known.items()
        for column, label in enumerate(info.classes)
        if wanted.casefold() in (label.casefold(), f"{name}={label}".casefold())
    ]
    if not matches:
        raise LookalikeError(f"no classifier has the label {wanted!r}: lookalike classifiers lists them")
    if len(matches) > 1:
        raise LookalikeError(
            f"several classifiers have that label: write {matches[0][0]}={wanted} or {matches[1][0]}={wanted}"
        )
    ((name, column),) = matches
    classifier = usable_classifier(store, name)
    ids = list(_every_picture(store, classifier, among))
    blocks = decide(classifier, StoredExamples(store, ids, device))
    applies = [_applying(known[name], block.values)[:, column] for block in blocks]
    return np.sort(np.array(ids, np.int64)[np.concatenate([np.empty(0, bool), *applies])])
