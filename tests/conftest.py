import os
import shutil
from pathlib import Path

import pytest

from indexer.runtime.model_cache import models_folder
from retrieval import Collection
from tests.photos import CLASSES, shots, write_samples


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Tests share the user's tuned models, and nothing else."""
    (models := models_folder()).mkdir(parents=True, exist_ok=True)
    cache = tmp_path_factory.mktemp("cache")
    (cache / models.name).symlink_to(models)
    os.environ["LOOKALIKE_CACHE"] = str(cache)
    os.environ["LOOKALIKE_COLLECTION"] = str(tmp_path_factory.mktemp("default") / "collection")


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        if os.environ.get("CI"):
            pytest.fail(f"CI needs the benchmark photos in {folder}")
        pytest.skip("the benchmark photos are not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """Twelve real photos as NAME.jpg. Not to be changed."""
    return write_samples(tmp_path_factory.mktemp("samples"))


@pytest.fixture
def photos(samples, tmp_path):
    return shutil.copytree(samples, tmp_path / "photos")


@pytest.fixture
def collection(tmp_path):
    with Collection(tmp_path / "collection") as empty:
        yield empty


@pytest.fixture
def indexed(collection, photos):
    """`photos` under the fast preset, to be changed at will."""
    collection.index(photos, preset="fast")
    return collection


@pytest.fixture(scope="session")
def balanced(samples, tmp_path_factory):
    """`samples` under the default preset, with text. Not to be changed."""
    with Collection(tmp_path_factory.mktemp("balanced")) as collection:
        collection.index(samples, with_text=True)
        yield collection


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """train/CLASS and test/CLASS, with different views of one photo for each class."""
    root = tmp_path_factory.mktemp("labelled")
    for label, name in CLASSES.items():
        shots(name, root / "train" / label, 6, seed=0)
        shots(name, root / "test" / label, 2, seed=1)
    return root
