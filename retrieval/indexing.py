"""The operations that change which photos a collection holds, or how they are described."""

import os
from collections.abc import Sequence

from msgspec.structs import replace
from sqlalchemy import select

from indexer.crawl import Crawler
from indexer.errors import LookalikeError, require_extra
from indexer.features.engine import uses_cuda
from indexer.presets import DEFAULT_PRESET, Recipe, recipe_for
from indexer.store import catalog, parts
from indexer.store.database import Settings, write_document
from indexer.store.schema import files
from indexer.store.spaces import Space, space_of, text_space
from indexer.sync.completion import complete
from indexer.sync.report import IndexReport
from indexer.sync.run import Run
from indexer.sync.scope import survey
from indexer.workers.messages import Task
from retrieval.session import SETTINGS, Session


def spaces_in_use(session: Session, settings: Settings) -> list[Space]:
    """The default feature, text, and whichever others someone has searched by."""
    recipe, built = settings.recipe, session.indexes.names()
    others = [space_of(recipe, feature) for feature in ("resfeats", "da-single", "da-multi")]
    used = [space for space in others if space.name in built and space.feature != recipe.default_feature]
    return [space_of(recipe), *used, *([text_space(recipe)] if settings.text else [])]


def _settle(session: Session, preset: str | Recipe | None, with_text: bool) -> Settings:
    with session.database.reading() as connection:
        settings, is_empty = session.stored_settings(connection), not catalog.has_pictures(connection)
    if settings is None or (is_empty and preset):
        settings = Settings(recipe_for(preset or DEFAULT_PRESET))
    elif preset and (wanted := recipe_for(preset)) != settings.recipe:
        raise LookalikeError(
            f"the collection uses the preset {settings.recipe.name}: change it with lookalike convert {wanted.name}, "
            "or name another with --collection"
        )
    if with_text and not settings.text:
        require_extra("transformers", "text", "search by text")
        from indexer.features.model_cache import exported
        from indexer.features.text import TEXT_GRAPH, tokenizer

        # Now, so that searching needs no network later.
        tokenizer()
        exported(TEXT_GRAPH)
        settings = replace(settings, text=True, text_pending=True)
    return settings


def _save(session: Session, settings: Settings) -> None:
    with session.database.writing() as connection:
        write_document(connection, SETTINGS, settings)


def index(
    session: Session,
    paths: Sequence[str],
    preset: str | Recipe | None = None,
    with_text: bool = False,
    exclude: Sequence[str] | None = None,
    ray: str | None = None,
    in_passing: bool = False,
) -> IndexReport:
    if session.device == "cuda" and not ray:
        uses_cuda("cuda")
    with session.database.locked():
        settings = _settle(session, preset, with_text)
        tops, found = survey(session.database, paths, exclude, in_passing)
        _save(session, settings)
        task = Task(settings.recipe, text=settings.text, device=session.device)
        report = Run(session.database, task, found, ray).synchronise(tops)
        if settings.text_pending:
            completed, unreachable = complete(session.database, replace(task, describe=False), ray)
            completed = min(completed, report.unchanged)
            report.updated, report.unchanged = report.updated + completed, report.unchanged - completed
            _save(session, replace(settings, text_pending=bool(unreachable)))
        for space in spaces_in_use(session, settings):
            session.indexes.update(space, shrunk=bool(report.removed or report.updated))
    return report


def describe_files(session: Session, paths: Sequence[str], recipe: Recipe) -> IndexReport:
    """Fills a scratch collection, which needs neither roots nor an index."""
    _save(session, Settings(recipe))
    return Run(session.database, Task(recipe, device=session.device), Crawler().crawl(paths)).synchronise([])


def remove(session: Session, paths: Sequence[str]) -> int:
    if not session.exists:
        raise LookalikeError(f"there is no collection at {session.folder}")
    with session.database.locked():
        with session.database.writing() as connection:
            forgotten: set[str] = set()
            for path in paths:
                held = set(connection.scalars(select(files.c.path).where(catalog.under(files.c.path, path))))
                if not held and path not in catalog.known_roots(connection):
                    raise LookalikeError(f"{path} is not in the collection: lookalike info lists its folders")
                forgotten |= held
            for path in paths:
                catalog.forget_roots_under(connection, path)
            catalog.forget_files(connection, list(forgotten))
            catalog.sweep(connection)
            settings = session.stored_settings(connection)
        for space in spaces_in_use(session, settings) if settings else ():
            session.indexes.update(space, shrunk=True)
    return len(forgotten)


def convert(session: Session, preset: str | Recipe, ray: str | None) -> int:
    """The new features gather beside the old ones, which serve searches until every picture has both."""
    recipe, database = recipe_for(preset), session.database
    with database.reading() as connection:
        roots = catalog.known_roots(connection)
    if roots:
        index(session, [], ray=ray)
    with database.locked():
        settings = session.settings()
        converted, unreachable = complete(database, Task(recipe, device=session.device), ray)
        if unreachable:
            raise LookalikeError(
                f"{len(unreachable)} photos cannot be read, in {os.path.dirname(unreachable[0])} for one: connect the "
                f"drive or lookalike remove them, then convert again. Until then the preset is {settings.recipe.name}"
            )
        with database.writing() as connection:
            write_document(connection, SETTINGS, settings := replace(settings, recipe=recipe))
            parts.drop_other_recipes(connection, recipe)
        for name in session.indexes.names():
            if not name.startswith(recipe.key):
                session.indexes.drop(name)
        for space in spaces_in_use(session, settings):
            session.indexes.update(space)
    return converted
