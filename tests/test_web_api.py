import io

import pytest
from PIL import Image
from starlette.testclient import TestClient

from benchmarks.gallery import errors_under_load, serving
from retrieval.web import api
from retrieval.web.server import create_app
from tests.photos import encoded, photo, shots


def client_of(collection, **options):
    app = create_app(collection, "open sesame", **options)
    return TestClient(app, base_url="http://127.0.0.1:8765", headers={"authorization": "Bearer open sesame"})


def test_the_api_answers_like_python(balanced, samples):
    client, (cat,) = client_of(balanced), balanced.search(concept="cat", top=1)
    assert client.get("/api/search", params={"image": cat.id, "top": 3}).json() == [
        vars(hit) for hit in balanced.search(cat.id, top=3)
    ]
    assert client.post("/api/search?top=1", content=encoded(photo("chelsea"))).json()[0]["id"] == cat.id
    assert client.get("/api/browse?since=2012&until=2012").json() == [cat.id]
    assert client.get("/api/folders").json() == [str(samples)]


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("search?image=/etc/passwd", 400),
        ("search?image=999", 400),
        ("search?image=1&box=1,2", 400),
        ("search?image=1&top=0", 400),
        ("search?image=1&folder=%00", 400),
        ("search", 400),
        ("search?image=uabc", 404),
        ("photos/999/thumbnail", 404),
        ("photos/99999999999999999999999/thumbnail", 400),
        ("photos/..%2f..%2fcollection.sqlite/thumbnail", 404),
        ("predictions?name=none", 400),
    ],
)
def test_bad_requests_get_a_message(balanced, query, status):
    response = client_of(balanced).get(f"/api/{query}")
    assert (response.status_code, list(response.json())) == (status, ["error"])


def test_uploads_have_a_limit_and_must_be_images(balanced, monkeypatch):
    client = client_of(balanced)
    assert "not an image" in client.post("/api/uploads", content=b"words").json()["error"]
    monkeypatch.setattr(api, "MAX_UPLOAD_BYTES", 1000)
    assert {
        client.post("/api/uploads", content=body).status_code for body in (bytes(1001), iter([bytes(600)] * 2))
    } == {413}


def test_thumbnails_are_upright_and_only_of_what_was_indexed(collection, tmp_path):
    from indexer.decode.formats import all_formats

    all_formats()
    exif = Image.Exif()
    exif[274] = 6
    photo("coffee").save(path := tmp_path / "turned.heic", exif=exif.tobytes())
    collection.index(path, preset="fast")
    client = client_of(collection)
    response = client.get("/api/photos/1/thumbnail")
    assert Image.open(io.BytesIO(response.content)).size == (267, 400)
    assert client.get("/api/photos/1/thumbnail", headers={"if-none-match": response.headers["etag"]}).status_code == 304
    path.write_bytes(encoded(photo("rocket")))
    assert client.get("/api/photos/1/thumbnail?size=large").status_code == 404
    collection.remove(path)
    assert client.get("/api/photos/1/thumbnail").status_code == 404


def test_twenty_clients_get_no_errors_while_indexing(indexed, tmp_path):
    shots("coffee", tmp_path / "more", 100)
    with serving(indexed.path) as server:
        requests, failures = errors_under_load(indexed.path, server, tmp_path / "more", 12)
    assert (requests >= 20, failures) == (True, 0)
