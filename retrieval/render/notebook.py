"""Lists of results that a notebook shows as thumbnails."""

from typing import Any, TypeVar

T = TypeVar("T")
_MAX_TILES = 60
_MAX_GROUPS = 12
_MAX_TILES_A_GROUP = 8
_SIDE = 240
_CAPTION_FIELDS = ("rank", "problem", "label", "labels", "match", "score", "taken", "place")
_HEADING_FIELDS = ("name", "kind", "reason")


class Results(list[T]):
    """A plain list in every other way. Its items have a `path`, or `paths` if they are groups."""

    def __getitem__(self, position: Any) -> Any:
        """A slice shows as thumbnails too."""
        found = super().__getitem__(position)
        return Results(found) if isinstance(position, slice) else found

    def _repr_html_(self) -> str | None:
        from retrieval.render import tiles

        if not self:
            return None
        if hasattr(self[0], "paths"):
            shown = self[:_MAX_GROUPS]
            parts = [_group_html(group) for group in shown]
        else:
            shown = self[:_MAX_TILES]
            captioned = [tiles.Tile(item.path, _caption(item), getattr(item, "box", None)) for item in shown]
            parts = [tiles.grid(captioned, _SIDE)]
        if len(shown) < len(self):
            parts.append(f"<p>The first {len(shown)} of {len(self):,}. Take a slice to see others.</p>")
        html = f"<style>{tiles.STYLE}</style>{''.join(parts)}"
        return html.encode(errors="backslashreplace").decode()  # A file name need not be valid Unicode.


def _fields(item: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(item, name) for name in names if getattr(item, name, None) is not None}


def _caption(item: object) -> str:
    fields = _fields(item, _CAPTION_FIELDS)
    if "labels" in fields:
        fields["label"] = "; ".join(fields.pop("labels"))
    if "score" in fields:
        fields["score"] = f"{fields['score']:.3f}"
    if getattr(item, "unsure", False):
        fields["unsure"] = "unsure"
    for name in ("likelier", "suggested"):
        if getattr(item, name, None):
            fields[name] = f"likelier: {getattr(item, name)}"
    return " · ".join(map(str, fields.values()))


def _group_html(group: Any) -> str:
    from retrieval.render import tiles

    title = " · ".join([f"{len(group.paths)} files", *_fields(group, _HEADING_FIELDS).values()])
    members = [tiles.Tile(path, "") for path in group.paths[:_MAX_TILES_A_GROUP]]
    return tiles.heading(title) + tiles.grid(members, _SIDE)
