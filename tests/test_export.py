import json
from pathlib import Path

import numpy as np
import pandas
import pytest

from retrieval import LookalikeError


def test_export_is_read_by_numpy_and_pandas_and_safe_in_a_spreadsheet(indexed, photos, tmp_path):
    (photos / "coins.jpg").rename(photos / "=SUM(A1).jpg")
    (photos / "brick.jpg").unlink()
    indexed.index()
    assert indexed.export(tmp_path / "out") == 11
    vectors, table = np.load(tmp_path / "out/vectors.npy"), pandas.read_csv(tmp_path / "out/photos.csv")
    (left,) = table.row[table.name == "motorcycle_left.jpg"]
    assert table.name[np.argsort(-vectors @ vectors[left])[1]] == "motorcycle_right.jpg"
    assert "'=SUM(A1).jpg" in set(table.name)
    assert all(
        Path(json.loads(line)["path"]).exists() for line in (tmp_path / "out/photos.jsonl").read_text().splitlines()
    )
    with pytest.raises(LookalikeError, match="holds indexed photos"):
        indexed.export(photos)
