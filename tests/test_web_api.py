import io
import json
import os
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image
from starlette.testclient import TestClient

from benchmarks.gallery import errors_under_load, serving
from indexer.decode.formats import all_formats
from indexer.store.thumbnails import ThumbnailCache
from retrieval.filters.registry import FILTERS
from retrieval.search.criteria.registry import CRITERIA
from retrieval.web import calls
from retrieval.web.server import create_app
from tests.photos import encoded, photo, shots

TOKEN = "open sesame"


def client_of(collection, **options):
    app = create_app(collection, TOKEN, **options)
    return TestClient(app, base_url="http://127.0.0.1:8765", headers={"authorization": f"Bearer {TOKEN}"})


def as_json(results):
    return json.loads(json.dumps(results, default=vars))


def size_of(response):
    return Image.open(io.BytesIO(response.content)).size


def test_the_api_answers_like_python(balanced, samples):
    client = client_of(balanced)
    (cat,) = balanced.search(concept="cat", top=1)
    assert client.get(f"/api/search?image={cat.id}&top=3").json() == as_json(balanced.search(cat.id, top=3))
    assert client.post("/api/search?top=1", content=encoded(photo("chelsea"))).json()[0]["id"] == cat.id
    assert client.get(f"/api/search?image={cat.id}&match=same").json() == []
    assert client.get(f"/api/explain?image={cat.id}").json() == as_json(balanced.explain(cat.id))
    assert client.get("/api/browse?since=2012&until=2012").json() == [cat.id]
    assert client.get("/api/folders").json() == [str(samples)]
    assert "cat" in client.get("/api/concepts").json()
    overview = client.get("/api/overview").json()
    assert [one["name"] for one in overview["filters"]] == [option.name for option in FILTERS]
    assert {option.name for option in CRITERIA} < set(overview["criteria"])


def test_why_finds_the_part_that_the_words_describe(balanced):
    collage = Image.new("RGB", (800, 600))
    for name, corner in (("brick", (0, 0)), ("coffee", (400, 0)), ("chelsea", (0, 300)), ("grass", (400, 300))):
        collage.paste(photo(name).resize((400, 300)), corner)
    client = client_of(balanced)
    upload = client.post("/api/uploads", content=encoded(collage)).json()["id"]
    for words, box in (("a cup of coffee", [400, 0, 400, 300]), ("a cat", [0, 300, 400, 300])):
        assert client.get("/api/why", params={"hit": upload, "text": words}).json()["regions"][0]["box"] == box


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("search?image=/photos/a.jpg", 400),
        ("search?image=999", 400),
        ("search?image=1&box=1,2", 400),
        ("search?image=1&top=0", 400),
        ("search?image=1&top=many", 400),
        ("search?image=1&min_score=high", 400),
        ("search?image=1&match=exact", 400),
        ("search?image=1&folder=%00", 400),
        ("search", 400),
        ("search?image=uabc", 404),
        ("timeline?month=13", 400),
        ("why", 400),
        ("photos/999", 404),
        ("photos/999/thumbnail", 404),
        ("photos/999/original", 404),
        ("photos/99999999999999999999999/thumbnail", 400),
        ("photos/..%2f..%2fcollection.sqlite/thumbnail", 404),
        ("download?ids=1,x", 400),
        ("predictions?name=none", 400),
        ("review?name=none", 400),
    ],
)
def test_bad_requests_get_a_message(balanced, query, status):
    response = client_of(balanced).get(f"/api/{query}")
    assert (response.status_code, list(response.json())) == (status, ["error"])


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("labels", b"words"),
        ("labels", b'{"name": "none", "id": 1, "add": "cat"}'),
        ("classes", b'{"name": "none", "classes": ["cat"]}'),
        ("classifiers/new", b'{"name": "a=b", "classes": ["cat", "dog"]}'),
        ("classifiers/new", rb'{"name": "one", "classes": ["caf\u00e9", "CAFE\u0301"]}'),
        ("duplicates/keep", b'{"path": "/nowhere.jpg"}'),
        ("duplicates/keep", b'{"path": "/\\u0000"}'),
        ("indexing", b'{"folder": "relative"}'),
    ],
)
def test_bad_bodies_get_a_message(balanced, route, body):
    response = client_of(balanced).post(f"/api/{route}", content=body)
    assert (response.status_code, list(response.json())) == (400, ["error"])


def test_only_a_browser_on_this_machine_may_add_folders(balanced):
    assert client_of(balanced).get("/api/indexing").status_code == 200
    for host, headers in (
        ("0.0.0.0", {}),
        ("127.0.0.1", {"x-forwarded-proto": "https"}),
        ("127.0.0.1", {"host": "photos.example"}),
    ):
        client = client_of(balanced, host=host)
        assert client.post("/api/indexing", json={}, headers=headers).status_code == 403
        assert client.get("/api/subfolders", headers=headers).status_code == 403


def test_uploads_have_a_limit_and_must_be_images(balanced, monkeypatch):
    client = client_of(balanced)
    assert "not an image" in client.post("/api/uploads", content=b"words").json()["error"]
    monkeypatch.setattr(calls, "MAX_UPLOAD_BYTES", 1000)
    for body in (bytes(1001), iter([bytes(600)] * 2)):
        assert client.post("/api/uploads", content=body).status_code == 413


def test_thumbnails_are_upright_of_what_was_indexed_and_forgotten_with_it(collection, tmp_path):
    all_formats()
    exif = Image.Exif()
    exif[274] = 6
    path = tmp_path / "turned.heic"
    photo("coffee").save(path, exif=exif.tobytes())
    collection.index(path, preset="fast")
    client = client_of(collection)
    first = client.get("/api/photos/1/thumbnail")
    assert size_of(first) == (267, 400)
    assert client.get("/api/photos/1/thumbnail", headers={"if-none-match": first.headers["etag"]}).status_code == 304
    run = client.get("/api/overview").json()["run"]
    assert "max-age" in client.get(f"/api/photos/1/thumbnail?run={run}").headers["cache-control"]
    assert "no-cache" in client_of(collection).get(f"/api/photos/1/thumbnail?run={run}").headers["cache-control"]
    path.write_bytes(encoded(photo("rocket")))
    assert client.get("/api/photos/1/original").status_code == 404
    assert client_of(collection).get("/api/photos/1/thumbnail?size=large").content == first.content
    collection.remove(path)
    assert client.get("/api/photos/1/thumbnail").status_code == 404
    assert list((collection.path / "thumbnails").iterdir()) == []


def test_the_thumbnail_cache_is_bounded_and_keeps_what_is_seen(tmp_path):
    jpeg = bytes(998) + b"\xff\xd9"
    cache = ThumbnailCache(tmp_path, 400, limit_bytes=10_000)
    cache.put(b"seen", 400, jpeg)
    for number in range(30):
        for path in (tmp_path / "thumbnails").iterdir():
            os.utime(path, (0, path.stat().st_mtime - 1))
        assert cache.get(b"seen", 400) == jpeg
        cache.put(bytes([number]), 400, jpeg)
        cache.put(bytes([number]), 1280, jpeg)
        assert sum(path.stat().st_size for path in (tmp_path / "thumbnails").iterdir()) <= 10_000
    assert cache.get(bytes([0]), 400) is None
    assert (cache.get(bytes([24]), 400), cache.get(bytes([24]), 1280)) == (jpeg, None)
    cache.put(b"cut", 400, jpeg[:500])
    assert cache.get(b"cut", 400) is None


def test_an_archive_keeps_files_of_one_name_apart_and_names_what_is_missing(collection, tmp_path):
    paths = [shots(name, tmp_path / name, 1, prefix="shot")[0] for name in ("coffee", "chelsea", "rocket")]
    collection.index(paths, preset="fast")
    paths[2].unlink()
    client = client_of(collection)
    with zipfile.ZipFile(io.BytesIO(client.get("/api/download?ids=1,2,3").content)) as archive:
        assert archive.namelist() == ["shot0.jpg", "shot0 (2).jpg", "MISSING.txt"]
        assert {archive.read(name) for name in archive.namelist()[:2]} == {path.read_bytes() for path in paths[:2]}
        assert str(paths[2]) in archive.read("MISSING.txt").decode()
    (picture,) = collection.browse(folder=tmp_path / "coffee")
    of_another_file = client.get(f"/api/photos/{picture}/original", params={"path": str(paths[1])})
    assert of_another_file.content == paths[0].read_bytes()


def test_a_photo_is_listed_under_each_label_with_its_own_score_and_box(collection, labelled, tmp_path):
    folder = shutil.copytree(labelled / "train", tmp_path / "photos")
    both = Image.new("RGB", (900, 300))
    both.paste(photo("chelsea").resize((450, 300)), (0, 0))
    both.paste(photo("coffee").resize((450, 300)), (450, 0))
    both.save(folder / "both.jpg")
    collection.index(folder, preset="fast")
    files = collection.list()
    labels = {file.id: [os.path.basename(os.path.dirname(file.path))] for file in files}
    (mixed,) = collection.browse(name="both.jpg")
    labels[mixed] = ["cat", "cup"]
    client = client_of(collection)
    assert client.post("/api/classifiers", json={"name": "things", "labels": labels, "method": "carr"}).is_success

    (prediction,) = (one for one in collection.predictions("things") if one.id == mixed)
    expected = {one.label: [one.score, list(one.box)] for one in prediction.each_label()}
    listed = {
        group["label"]: [one["score"], one["box"]]
        for group in client.get("/api/predictions?name=things").json()
        for one in group["photos"]
        if one["id"] == mixed
    }
    assert listed == expected
    assert listed["cat"][1][0] < listed["cup"][1][0]

    client.post("/api/labels", json={"name": "things", "id": mixed, "add": "rocket"})
    client.post("/api/labels", json={"name": "things", "id": mixed, "remove": "cat"})
    assert sorted(client.get("/api/labels?name=things").json()[str(mixed)]) == ["cup", "rocket"]


def test_predictions_answer_while_photos_are_removed(collection, labelled):
    collection.train("things", labelled / "train", preset="fast")
    client = client_of(collection)
    statuses = set()
    with ThreadPoolExecutor(1) as pool:
        removals = [pool.submit(collection.remove, path) for path in sorted(labelled.glob("train/*/*"))[1:]]
        while not removals[-1].done():
            statuses.add(client.get("/api/predictions?name=things").status_code)
            statuses.add(client.get("/api/review?name=things").status_code)
    assert sum(removal.result() for removal in removals) == 17
    assert statuses == {200}


def test_twenty_clients_get_no_errors_while_indexing(indexed, tmp_path):
    shots("coffee", tmp_path / "more", 30)
    with serving(indexed.path) as server:
        requests, failures = errors_under_load(indexed.path, server, tmp_path / "more", 12)
    assert requests >= 20
    assert failures == 0
