"""The gallery in real Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from benchmarks.gallery import chromium, serving
from retrieval import Collection
from tests.photos import encoded, photo, run

HOSTILE = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def gallery(samples, labelled, tmp_path_factory):
    """The address, the collection, and ids by file name."""
    photos = shutil.copytree(samples, tmp_path_factory.mktemp("gallery") / "photos")
    photo("coins").reduce(2).save(photos / f"{HOSTILE}.jpg")
    with Collection(photos.with_name("collection")) as collection, serving(collection.path) as server:
        collection.index(photos, labelled / "test", with_text=True)
        yield (
            server,
            collection,
            {one.path.split("/")[-1][:-4]: one.id for one in collection.pictures(collection.browse())},
        )


@pytest.fixture
def page(browser, gallery):
    with browser.new_context(base_url=gallery[0].base, viewport={"width": 1300, "height": 900}) as context:
        opened, errors, requests = context.new_page(), [], []
        opened.on("pageerror", lambda error: errors.append(error))
        opened.on("request", lambda request: requests.append(request.url))
        opened.goto(gallery[0].address)
        expect(opened.locator("main h1")).to_have_text("19 photos")
        yield opened
        assert not errors
        assert all(url.startswith(("http://127.0.0.1:", "file:", "data:")) for url in requests)


def first_result(page):
    return page.locator(".card .name").first


def tile(page, gallery, name):
    return page.locator(f'.photo[data-id="{gallery[2][name]}"]')


def test_click_explain_refine_and_go_back(page, gallery):
    tile(page, gallery, "chelsea").click()
    expect(first_result(page)).to_have_text(re.compile(r"chelsea\d"))
    page.get_by_label("Why it matched").first.click()
    expect(page.locator("dialog .shared")).to_contain_text(re.compile("cat|tabby"))
    expect(page.locator("dialog .frame").nth(1).locator(".box").first).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()
    disliked = first_result(page).inner_text()
    page.get_by_label("Less like this").first.click()
    expect(page.locator(".chip", has_text="less like")).to_be_visible()
    expect(first_result(page)).not_to_have_text(disliked)
    page.go_back()
    expect(first_result(page)).to_have_text(disliked)
    page.go_back()
    expect(page.locator("main h1")).to_have_text("19 photos")


def test_words_filters_and_the_empty_and_error_states(page):
    def ask(mode, words):
        page.select_option("#mode", mode)
        page.fill("#words", words)
        page.press("#words", "Enter")

    ask("text", "a woman in a space suit")
    expect(first_result(page)).to_have_text("astronaut.jpg")
    ask("concept", "elefant")
    expect(page.locator(".state.error")).to_contain_text("did you mean elephant")
    ask("concept", "cat")
    page.get_by_role("button", name="Filter").click()
    for since, expected in (("2021-01-01", "rocket.jpg"), ("2030-01-01", "Nothing matches")):
        page.get_by_label("Taken from").fill(since)
        page.get_by_role("button", name="Apply").click()
        expect(page.locator("main")).to_contain_text(expected)


@pytest.mark.parametrize("event", ["drop", "paste"])
def test_an_image_from_outside(page, event):
    script = """([event, bytes]) => {
      const data = new DataTransfer();
      data.items.add(new File([new Uint8Array(bytes)], "x.jpg"));
      const kind = event === "drop" ? DragEvent : ClipboardEvent;
      dispatchEvent(new kind(event, {dataTransfer: data, clipboardData: data}));
    }"""
    page.evaluate(script, [event, list(b"words")])
    expect(page.locator("#toast")).to_contain_text("not an image")
    page.evaluate(script, [event, list(encoded(photo("astronaut").reduce(2)))])
    expect(first_result(page)).to_have_text("astronaut.jpg")


def test_a_dragged_box_searches_for_the_part(page, gallery):
    tile(page, gallery, "motorcycle_left").click()
    area = page.locator(".selectable").bounding_box()
    page.mouse.move(area["x"] + area["width"] / 2, area["y"] + area["height"] / 2)
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] + 9, area["y"] + area["height"] + 9)
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"box=3[67]\d%2C2[45]\d%2C3[67]\d%2C2[45]\d"))
    expect(page.locator(".card .box").first).to_be_visible()
    expect(first_result(page)).to_have_text("motorcycle_right.jpg")


def test_the_keyboard_is_enough(page, gallery):
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("aside h2")).to_have_text("motorcycle_right.jpg")
    for key in ("Tab", "ArrowLeft", "Shift+ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".card .box").first).to_be_visible()
    page.keyboard.press("/")
    expect(page.locator("#words")).to_be_focused()


def test_duplicates_stand_side_by_side_and_names_stay_text(page):
    page.get_by_role("link", name="Duplicates").click()
    group = page.locator(".panel", has_text=HOSTILE)
    expect(group.locator(".card").first).to_contain_text("Best")
    expect(group.locator(".card").first).to_contain_text("coins.jpg")
    expect(page.locator('img[src="x"]')).to_have_count(0)


def test_label_train_and_see_predictions(page, gallery):
    page.get_by_role("link", name="Classifiers").click()
    page.get_by_label("Name").fill("mine")
    page.get_by_label("Classes").fill("cat, <b>cup</b>")
    page.get_by_role("button", name="Start labelling").click()
    for key, names in (("1", ["chelsea0", "chelsea1"]), ("2", ["coffee0"])):
        page.keyboard.press(key)
        for name in names:
            tile(page, gallery, name).dispatch_event("click")
    page.get_by_role("button", name="Train").click()
    expect(page.locator("#toast")).to_contain_text("only one example")
    page.reload()
    tile(page, gallery, "coffee1").dispatch_event("click")
    page.get_by_role("button", name="Train").click()
    cups = page.locator("section", has=page.get_by_role("heading", name="<b>cup</b>"))
    expect(cups.locator(".card", has_text="coffee.jpg").locator(".box")).to_be_visible()
    page.get_by_role("link", name="Classifiers").click()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("heading", name="mine")).to_have_count(0)


def test_every_view_fits_a_phone_in_the_dark(page):
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    for view in ("", "image=1", "view=duplicates", "view=classifiers"):
        page.goto(f"/?{view}")
        expect(page.locator("main h1")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_a_million_photos_need_few_elements_and_the_last_can_be_reached(page):
    page.route("**/api/browse*", lambda route: route.fulfill(json=list(range(1, 10**6 + 1))))
    page.reload()
    expect(page.locator("main h1")).to_have_text("1,000,000 photos")
    page.evaluate("scrollTo(0, 1e9)")
    expect(page.locator('.photo[data-id="1000000"]')).to_be_in_viewport()
    assert page.locator(".photo").count() < 120


def test_an_empty_collection_says_what_to_do(page, collection):
    with serving(collection.path) as server:
        page.goto(server.address)
        expect(page.locator("main")).to_contain_text("lookalike index")


def test_contact_sheets_stand_alone(page, gallery, tmp_path):
    run(gallery[1], "duplicates", "--html", tmp_path / "sheet.html")
    page.goto((tmp_path / "sheet.html").as_uri())
    expect(page.get_by_role("link", name=HOSTILE)).to_be_visible()
    assert page.evaluate("document.images.length > 1 && [...document.images].every((image) => image.naturalWidth > 99)")
