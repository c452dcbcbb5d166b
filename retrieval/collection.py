"""The public API."""

from retrieval.api.operations import Operations


class Collection(Operations):
    """A set of indexed photos, kept in a folder of its own. One object may serve many threads.

    An image is a path, the id of an indexed picture, an image file as bytes or open, a Pillow image or an array.
    Whatever the user can put right raises `LookalikeError`.
    """

    def serve(
        self, *, host: str = "127.0.0.1", port: int = 8765, token: str | None = None, browse: bool = False
    ) -> None:
        """Runs the gallery until interrupted."""
        from retrieval.web.server import serve

        self._store.create_if_missing()  # The token is kept there, so a folder of photos must be refused first.
        serve(self, host, port, token, browse)
