"""Groups of copies, and the user's choices about them."""

import msgspec

from retrieval.web.calls import Call, PathText, route


class Keeper(msgspec.Struct, forbid_unknown_fields=True):
    path: PathText


class Dismissal(msgspec.Struct, forbid_unknown_fields=True):
    paths: list[PathText]
    scenes: bool = False


class Restoration(msgspec.Struct, forbid_unknown_fields=True):
    paths: list[PathText] | None = None
    scenes: bool = False


def groups(call: Call) -> object:
    return call.collection.duplicates(scenes=call.text("scenes") == "1")


def keep(call: Call) -> None:
    call.collection.choose_keeper(call.json(Keeper).path)


def dismiss(call: Call) -> None:
    dismissal = call.json(Dismissal)
    call.collection.dismiss_duplicates(dismissal.paths, scenes=dismissal.scenes)


def restore(call: Call) -> None:
    restoration = call.json(Restoration)
    call.collection.restore_duplicates(restoration.paths, scenes=restoration.scenes)


ROUTES = (
    route("GET", "duplicates", groups),
    route("POST", "duplicates/keep", keep),
    route("POST", "duplicates/dismiss", dismiss),
    route("POST", "duplicates/restore", restore),
)
