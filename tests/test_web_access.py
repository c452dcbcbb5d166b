"""Who gets into the gallery."""

import json
import mimetypes
import shlex
import sqlite3
import stat
import sys
import time
from contextlib import closing
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import url2pathname, urlopen

import pytest
from starlette.testclient import TestClient

from benchmarks.gallery import serving
from indexer.store.database import FILE_NAME
from retrieval import Collection, LookalikeError
from retrieval.web.server import create_app

TOKEN = "open sesame/é"
ROUTES = ("/", "/app.js", "/api/info", "/api/browse", "/api/photos/1/thumbnail")


@pytest.fixture
def stranger(collection):
    return TestClient(create_app(collection, TOKEN), base_url="http://127.0.0.1:8765", follow_redirects=False)


def test_nothing_answers_without_the_token(stranger):
    for route in ROUTES:
        assert stranger.get(route).status_code == 401
        assert stranger.get(route, params={"token": "wrong"}).status_code == 401
        assert stranger.get(route, headers={"authorization": "Bearer "}).status_code == 401
    assert stranger.get("/api/info", params={"token": TOKEN}).status_code == 200


def test_neither_half_of_a_browsers_pass_is_enough(stranger):
    welcome = stranger.get("/", params={"token": TOKEN, "view": "duplicates"})
    address, key = welcome.headers["location"].split("#key=")
    (cookie,) = stranger.cookies.values()
    assert address == "./?view=duplicates"
    assert stranger.get("/api/info", params={"key": key}).status_code == 200
    # A server on another port of this host is sent the cookie.
    for parameters in ({}, {"key": cookie}, {"token": cookie}):
        assert stranger.get("/api/info", params=parameters).status_code == 401
    assert key not in stranger.get("/").text
    stranger.cookies.clear()
    for parameters in ({"key": key}, {"token": key}):
        assert stranger.get("/api/info", params=parameters).status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://127.0.0.1:8765"}, 200),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        # Proxies pass the public name on in different ways, or not at all.
        ({"origin": "https://photos.example", "host": "photos.example"}, 200),
        ({"origin": "https://photos.example", "x-forwarded-host": "photos.example"}, 200),
        ({"origin": "https://photos.example", "sec-fetch-site": "same-origin"}, 200),
    ],
)
def test_other_sites_are_refused_and_proxies_are_not(stranger, headers, status):
    assert stranger.get("/api/info", params={"token": TOKEN}, headers=headers).status_code == status


def test_the_default_token_is_private_and_outlives_a_restart(collection):
    with serving(collection.path) as first:
        assert json.loads(first.get("api/info"))["images"] == 0
        with pytest.raises(HTTPError, match="401"):
            urlopen(f"{first.base}api/info")
    with serving(collection.path) as second:
        assert second.token == first.token
    assert stat.S_IMODE((collection.path / "gallery-token").stat().st_mode) == 0o600
    with pytest.raises(LookalikeError, match="at least 8 characters"):
        collection.serve(token="short")


def test_open_keeps_the_token_off_the_browsers_command_line(collection, tmp_path, monkeypatch):
    record = tmp_path / "command line"
    script = f"import sys; open({str(record)!r}, 'w').write(sys.argv[1])"
    monkeypatch.setenv("BROWSER", f"{shlex.join([sys.executable, '-c', script])} %s")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with serving(collection.path, "--open") as server:
        deadline = time.monotonic() + 30
        while not (record.exists() and record.read_text()) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert server.token not in record.read_text()
        page = Path(url2pathname(urlsplit(record.read_text()).path))
        assert server.address in page.read_text()
        assert stat.S_IMODE(page.parent.stat().st_mode) == 0o700


def test_scripts_are_javascript_whatever_the_system_calls_them(stranger, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("app.js")[0] == "text/plain"
    assert stranger.get("/app.js", params={"token": TOKEN}).headers["content-type"].startswith("text/javascript")


def test_no_token_is_written_into_a_folder_of_photos(photos):
    with pytest.raises(LookalikeError, match="holds photos"):
        Collection(photos).serve(port=0)
    assert not (photos / "gallery-token").exists()


def test_the_gallery_refuses_to_start_without_the_settings(indexed):
    with closing(sqlite3.connect(indexed.path / FILE_NAME)) as database, database:
        database.execute("DELETE FROM documents WHERE name = 'settings'")
    # The token is refused next, so the test cannot hang in a running server.
    with pytest.raises(LookalikeError, match="settings are missing"):
        Collection(indexed.path).serve(token="short")
