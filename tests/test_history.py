"""Whatever happens to a folder, its collection ends up like a fresh index of it."""

import shutil
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from benchmarks.kills import contents
from indexer.store import catalog
from retrieval import Collection
from tests.photos import encoded, photo

FILES = [encoded(photo(name).resize((96, 96))) for name in ("coffee", "chelsea", "rocket", "coins", "brick")] + [
    b"junk"
]
places = st.sampled_from(["a.jpg", "b.jpg", "c.jpg", "sub/a.jpg", "sub/b.jpg"])


class Library(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp()).resolve()
        (self.scratch / "photos/sub").mkdir(parents=True)
        self.root, self.collection = self.scratch / "photos", Collection(self.scratch / "collection")
        for place, data in zip(("a.jpg", "b.jpg", "sub/a.jpg"), FILES):
            self.add_or_edit(place, data)
        self.index()

    def files(self):
        return sorted(self.root.rglob("*.jpg"))

    @rule(place=places, data=st.sampled_from(FILES))
    def add_or_edit(self, place, data):
        (self.root / place).write_bytes(data)

    @precondition(files)
    @rule(number=st.integers(0, 4), place=places, action=st.sampled_from(["move", "copy", "delete"]))
    def rearrange(self, number, place, action):
        path = self.files()[number % len(self.files())]
        data = path.read_bytes()
        if action == "move":
            path.replace(self.root / place)
        elif action == "copy":
            self.add_or_edit(place, data)
        else:
            path.unlink()

    @rule()
    def index(self):
        self.collection.index(self.root, preset="fast")

    @rule(step=st.sampled_from(["put_files", "forget_files", "sweep", "count_pictures"]), after=st.integers(0, 1))
    def interrupted_index(self, step, after):
        original, calls = getattr(catalog, step), count()

        def interrupting(*arguments):
            result = original(*arguments)
            if next(calls) == after:
                raise KeyboardInterrupt
            return result

        with patch.object(catalog, step, interrupting), suppress(KeyboardInterrupt):
            self.index()

    def teardown(self):
        self.index()
        with Collection(self.scratch / "fresh") as fresh, self.collection:
            fresh.index(self.root, preset="fast")
            assert contents(self.collection) == contents(fresh)
            assert self.collection.check().ok
        shutil.rmtree(self.scratch)


TestLibrary = Library.TestCase
TestLibrary.settings = settings(max_examples=12, stateful_step_count=14, deadline=None, derandomize=True, database=None)
