"""The operations that change which photos a collection holds, or how they are described."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from indexer.choices import check_choice
from indexer.errors import LookalikeError
from indexer.features.attributes import Attributes
from indexer.features.feature import Space
from indexer.features.feature_set import FeatureSet
from indexer.features.optional import OPTIONAL
from indexer.features.patches import Patches
from indexer.features.region_signs import region_signs_space
from indexer.features.regions import RegionCodes
from indexer.features.text import Text
from indexer.features.top_classes import top_classes_space
from indexer.locations import StrPath, spellings
from indexer.presets import DEFAULT_PRESET, PRESETS, Recipe, recipe_for
from indexer.runtime.engine import uses_cuda
from indexer.store import catalog, thumbnails
from indexer.store import features as stored
from indexer.store.database import Transaction
from indexer.store.index_building import MAX_EXACT_ROWS
from indexer.store.settings import Settings, write_settings
from indexer.store.store import Store
from indexer.sync.completion import Completion, complete
from indexer.sync.extraction import Hardware
from indexer.sync.metadata import refresh_metadata
from indexer.sync.report import IndexReport
from indexer.sync.run import Run
from indexer.sync.scope import remember_roots, survey


@dataclass(frozen=True)
class IndexOptions:
    preset: str | Recipe | None = None
    # A timm model, by name or file.
    model: StrPath | None = None
    # The names of optional features to add.
    optional: Sequence[str] = ()
    exclude: Sequence[str] | None = None
    # Whether a folder inside a known one becomes a root of its own, as it does when the user asks to index it.
    nested_roots: bool = False


def spaces_in_use(store: Store, features: FeatureSet) -> list[Space]:
    """The default one, those of added features, and whichever others someone has searched by."""
    built = store.indexes.keys()
    spaces = [features.space(), *(space for added in [*features.optional, *features.own] for space in added.spaces())]
    top_classes = top_classes_space(features[Attributes])
    region_signs = region_signs_space(features.get(Patches) or features[RegionCodes])
    others = [*map(features.space, features.space_names), top_classes, region_signs]
    spaces += [space for space in others if space.key in built]
    with store.reading() as connection:
        # Or the first search by concept would have to wait for it.
        if not features.get(Text) and catalog.count_stored_pictures(connection) > MAX_EXACT_ROWS:
            spaces.append(top_classes)
    return list({space.key: space for space in spaces}.values())


def _wanted_recipe(options: IndexOptions, current: Recipe | None) -> Recipe | None:
    if options.model is None:
        return recipe_for(options.preset) if options.preset else None
    base = recipe_for(options.preset) if options.preset else current or PRESETS[DEFAULT_PRESET]
    return base.with_model(options.model, current.model if current else None)


def _is_same(first: Recipe, second: Recipe) -> bool:
    """A model's file may have moved."""
    if first.model and second.model and first.model.digest == second.model.digest:
        return replace(first, model=second.model) == second
    return first == second


def _other_recipe(current: Recipe, wanted: Recipe) -> LookalikeError:
    uses = f"the preset {current.name}" + (f" with the model {current.model.name}" if current.model else "")
    arguments = wanted.name + (f" --model {wanted.model.name}" if wanted.model else "")
    return LookalikeError(
        f"the collection uses {uses}: change it with lookalike convert {arguments}, or name another with --collection"
    )


def _settings_for(store: Store, options: IndexOptions) -> Settings:
    settings = store.settings()
    with store.reading() as connection:
        is_empty = not catalog.has_pictures(connection)
    if settings and not is_empty and settings.recipe.model and options.preset == settings.recipe.name:
        options = IndexOptions(model=options.model, optional=options.optional)  # Naming its preset keeps its model.
    wanted = _wanted_recipe(options, settings.recipe if settings else None)
    if settings is None or (is_empty and wanted):
        settings = Settings(wanted or PRESETS[DEFAULT_PRESET])
    elif wanted and not _is_same(settings.recipe, wanted):
        raise _other_recipe(settings.recipe, wanted)
    elif wanted:
        settings = replace(settings, recipe=wanted)
    for name in options.optional:
        check_choice("optional feature", name, tuple(OPTIONAL))
        if name not in settings.optional:
            OPTIONAL[name].prepare()
            settings = replace(settings, optional=(*settings.optional, name))
    # New pictures get only this run's features, so any other stops being complete.
    keys = {feature.key for feature in store.features_for(settings)}
    return replace(settings, complete=settings.complete & keys)


def _drop_outdated(store: Store, features: FeatureSet, names: set[str]) -> None:
    """Deletes the other versions of the named features, and every index that is not in use."""
    keys = {feature.key for feature in features}
    with store.writing() as connection:
        outdated = [key for key in stored.stored_keys(connection) - keys if key.partition("/")[0] in names]
        stored.drop_keys(connection, outdated)
    if outdated:
        for key in set(store.indexes.keys()) - {space.key for space in spaces_in_use(store, features)}:
            store.indexes.drop(key)


def _add_to_report(report: IndexReport, done: Completion) -> None:
    gained = min(len(done.completed), report.unchanged)
    report.updated += gained
    report.unchanged -= gained
    named = {problem.path for problem in report.failed}
    report.failed += [problem for problem in done.failed if problem.path not in named]
    report.failed.sort(key=lambda problem: problem.path)


def index(store: Store, paths: Sequence[str], options: IndexOptions, hardware: Hardware) -> IndexReport:
    """`paths` are canonical. With none, it refreshes every root."""
    if hardware.device == "cuda" and not hardware.ray:
        uses_cuda("cuda")
    with store.locked():
        settings = _settings_for(store, options)
        features = store.features_for(settings)
        new_own = [feature for feature in features.own if feature.key not in settings.complete]
        for feature in new_own:
            feature.prepare()
        remember_roots(store, paths, options.exclude, options.nested_roots)
        with store.writing() as connection:
            write_settings(connection, settings)
        if new_own:
            _drop_outdated(store, features, {feature.name for feature in new_own})
        tops, found = survey(store, paths)
        run = Run(store, features, found, hardware)
        report = run.synchronise(tops)
        _add_to_report(report, complete(store, features, hardware))
        refresh_metadata(store, found, report)
        for space in spaces_in_use(store, features):
            store.indexes.update(space, shrunk=run.has_shrunk)
    return report


def _stored_spelling(connection: Transaction, path: StrPath) -> str:
    roots = catalog.known_roots(connection)
    for name in spellings(path):
        if name in roots or catalog.has_files_under(connection, name) or catalog.has_vanished_under(connection, name):
            return name
    raise LookalikeError(f"{os.path.abspath(path)} is not in the collection: lookalike info lists its folders")


def remove(store: Store, paths: Sequence[StrPath]) -> int:
    """Forgets at once, also what had vanished from there. Returns the number of files."""
    store.require_existence()
    with store.locked():
        with store.writing() as connection:
            names = [_stored_spelling(connection, path) for path in paths]
            files = {row.path for name in names for row in catalog.files_under(connection, name)}
            for name in names:
                catalog.forget_folders_under(connection, name)
            catalog.forget_files(connection, list(files))
            forgotten = catalog.sweep(connection, at_once=names)
        thumbnails.forget(store.folder, forgotten)
        for space in spaces_in_use(store, store.features_or_default()):
            store.indexes.update(space, shrunk=True)
    return len(files)


def convert(store: Store, preset: str | Recipe, model: StrPath | None, hardware: Hardware) -> int:
    """The new features gather beside the old ones, which serve searches until every picture has both."""
    old = store.features()
    recipe = recipe_for(preset).with_model(model, old.recipe.model)
    with store.reading() as connection:
        has_roots = bool(catalog.known_roots(connection))
    if has_roots:
        index(store, [], IndexOptions(), hardware)
    with store.locked():
        done = complete(store, FeatureSet(recipe), hardware)
        if done.incomplete:
            raise LookalikeError(
                f"{len(done.incomplete)} photos cannot be read, in {os.path.dirname(done.incomplete[0])} for one: "
                "connect the drive or lookalike remove them, then convert again. "
                f"Until then the preset is {old.recipe.name}"
            )
        settings = store.settings()
        assert settings
        settings = replace(settings, recipe=recipe)
        features = store.features_for(settings)
        with store.writing() as connection:
            write_settings(connection, replace(settings, complete=settings.complete & {one.key for one in features}))
        _drop_outdated(store, features, {feature.name for feature in [*old.of_preset, *features.of_preset]})
        for space in spaces_in_use(store, features):
            store.indexes.update(space)
    return len(done.completed)
