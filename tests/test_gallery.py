"""The gallery in real Chromium, at the size of a desktop and of a small phone."""

import itertools
import re
import shutil
import zipfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import expect

from benchmarks.gallery import chromium, serving
from retrieval import Collection
from tests.browsing import (
    HOSTILE,
    SCREENS,
    accessibility_faults,
    controls_out_of_reach,
    drag_finger,
    opened,
    press,
    search,
    settle,
    tls_proxy,
    visit,
    write_library,
)
from tests.photos import encoded, photo, run, shots

ALL_PHOTOS = "26 photos"
SCROLLBAR = 16
on_a_desktop = pytest.mark.parametrize("screen", ["desktop"])
on_a_phone = pytest.mark.parametrize("screen", ["phone"])


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(params=SCREENS)
def screen(request):
    return request.param


@pytest.fixture(scope="module")
def library(samples, tmp_path_factory):
    """Under the fast preset, without text. `ids` go by file name."""
    folder = write_library(samples, tmp_path_factory.mktemp("gallery") / "photos")
    with Collection(folder.with_name("collection")) as collection:
        collection.index(folder, preset="fast")
        ids = {Path(picture.path).stem: picture.id for picture in collection.list()}
        with serving(collection.path) as server:
            yield SimpleNamespace(server=server, collection=collection, folder=folder, ids=ids)


@pytest.fixture(scope="module")
def worded(samples, tmp_path_factory):
    """The server of a few photos and a receipt, with free text and written words."""
    folder = tmp_path_factory.mktemp("worded") / "photos"
    folder.mkdir()
    for name in ("astronaut", "chelsea", "coffee"):
        shutil.copy(samples / f"{name}.jpg", folder)
    receipt = Image.new("RGB", (500, 300), "white")
    lines = "MARIGOLD BAKERY\nRye bread 4.20\nTOTAL 12.50"
    ImageDraw.Draw(receipt).text((30, 30), lines, "black", ImageFont.load_default(40), spacing=40)
    receipt.save(folder / "scan.png")
    with Collection(folder.with_name("collection")) as collection:
        collection.index(folder, preset="fast", with_features=["text", "ocr"])
    with serving(collection.path) as server:
        yield server


@pytest.fixture
def page(browser, library, screen):
    with opened(browser, library.server, screen, permissions=["clipboard-read", "clipboard-write"]) as page:
        yield page


@pytest.fixture
def pets(library):
    """A classifier with labels for two of its three classes."""
    collection = library.collection
    collection.create_classifier("pets", ["cup", "cat", "person"])
    for label, names in (("cat", ["chelsea0", "chelsea1"]), ("cup", ["coffee0", "coffee1"])):
        collection.label("pets", *(library.ids[name] for name in names), add=label)
    collection.train("pets")
    yield
    collection.delete_classifier("pets")


def tile(page, library, name):
    return page.locator(f'main .photo[data-id="{library.ids[name]}"]').first


def section(page, heading):
    return page.locator("section", has=page.get_by_role("heading", name=heading, exact=True))


def first_result(page):
    return page.locator(".card .name").first


def chips(page):
    return page.locator(".chips .chip")


def clipboard(page):
    expect(page.locator("#toast")).to_contain_text("Copied")
    return page.evaluate("navigator.clipboard.readText()").splitlines()


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value


def top_of(locator):
    return locator.bounding_box()["y"]


def test_the_viewer_shows_zooms_steps_and_downloads(page, library, screen):
    visit(page, "q=2008")
    tile(page, library, "night sky").click()
    viewer = page.locator("#viewer")
    picture = viewer.locator(".stage img")
    expect(viewer).to_contain_text(re.compile(r"22 October 2008, 16:28.*Arezzo, Tuscany, Italy"))
    assert viewer.bounding_box() == pytest.approx({"x": 0, "y": 0, **SCREENS[screen]["viewport"]}, abs=SCROLLBAR)
    fitted = picture.bounding_box()["width"]
    for _ in range(3):
        press(viewer, "Zoom in")
    assert picture.bounding_box()["width"] > 4 * fitted
    expect(picture).to_have_js_property("naturalWidth", 3000)
    original = downloaded(page, viewer.get_by_label("Download the original"))
    assert original.suggested_filename == "night sky.jpg"
    assert original.path().read_bytes() == (library.folder / "night sky.jpg").read_bytes()

    visit(page, "")
    tile(page, library, "rocket").click()
    expect(viewer.locator("li")).to_have_text([re.compile("IMG_0042.jpg"), re.compile("rocket.jpg")])
    press(viewer, "Next")
    expect(viewer.locator("h2")).to_have_text("motorcycle_right.jpg")
    page.keyboard.press("ArrowRight")
    expect(viewer.locator("h2")).to_have_text("motorcycle_left.jpg")
    page.go_back()
    expect(viewer).to_be_hidden()
    expect(tile(page, library, "motorcycle_left")).to_be_focused()


def test_the_wall_has_months_years_and_the_undated(page):
    expect(page.locator("main h1")).to_have_text(ALL_PHOTOS)
    expect(page.locator(".wall h2").first).to_have_text("June 2021")
    for year, heading in (("2012", "June 2012"), ("Undated", "Undated")):
        page.get_by_label("Jump to a year").select_option(year)
        expect(page.get_by_role("heading", name=heading)).to_be_in_viewport()


def test_one_field_takes_places_dates_names_and_things(page, library):
    search(page, "arezzo in October 2008")
    expect(chips(page)).to_have_text(["Date: October 2008", "Place: Arezzo"])
    expect(page.locator("main h1")).to_have_text("1 photo")
    search(page, "cat 2021")
    chips(page).filter(has_text="Date: 2021").click()
    expect(page.get_by_role("searchbox")).to_have_value("cat")
    expect(first_result(page)).to_contain_text("chelsea")
    search(page, "my cat on the sofa")
    expect(page.locator("main")).to_contain_text("Only “cat” was searched for")
    page.get_by_label("Why it matched").first.click()
    expect(page.locator("#why .legend")).to_contain_text("“cat”")
    page.go_back()
    search(page, "img_0042")
    expect(first_result(page)).to_have_text("IMG_0042.jpg")
    search(page, "asdfghjkl")
    expect(page.locator("main")).to_contain_text("Nothing matches")

    visit(page, f"photo={library.ids['chelsea']}")
    page.locator("#viewer .tags a").first.click()
    expect(chips(page)).to_contain_text("Shows:")
    search(page, "night sky")
    expect(first_result(page)).to_have_text("night sky.jpg")


def test_free_text_and_written_words_and_words_that_match_nothing(browser, worded, screen):
    with opened(browser, worded, screen) as page:
        search(page, "a woman in a space suit")
        expect(section(page, "Best matches").locator(".name").first).to_have_text("astronaut.jpg")
        page.get_by_label("Why it matched").first.click()
        expect(page.locator("#why .legend")).to_contain_text("a woman in a space suit")
        page.keyboard.press("Escape")
        search(page, "marigold 12.50")
        expect(section(page, "Written in the photo")).to_contain_text("scan.png")
        search(page, "asdfghjkl")
        expect(page.locator("main")).to_contain_text("Nothing really matches")
        expect(page.get_by_role("heading", name="Best matches")).to_have_count(0)


def test_results_come_under_their_verdicts(page, library):
    tile(page, library, "motorcycle_left").click()
    page.get_by_label("Find similar").click()
    expect(page.locator("main section").first.locator(".name")).to_have_text(["motorcycle_right.jpg"])
    expect(section(page, "Similar photos")).to_contain_text("brick.jpg")
    visit(page, f"image={library.ids['coins']}")
    expect(section(page, "Copies").locator(".name")).to_have_text([f"{HOSTILE}.jpg"])
    visit(page, f"image={library.ids['camera']}")
    expect(page.locator("main")).to_contain_text("Nothing really matches")
    expect(page.locator("main section h2")).to_have_text(["Similar photos"])


def test_a_box_is_searched_for_and_why_shows_that_part(page, library, screen):
    visit(page, f"image={library.ids['motorcycle_left']}")
    if screen == "phone":
        press(page, "Choose a part")
    area = page.locator(".picker").bounding_box()
    middle = (area["x"] + area["width"] / 2, area["y"] + area["height"] / 3)
    corner = (area["x"] + area["width"] + 4, area["y"] + area["height"] + 4)
    if screen == "phone":
        drag_finger(page, middle, corner)
    else:
        page.mouse.move(*middle)
        page.mouse.down()
        page.mouse.move(*corner)
        page.mouse.up()
    expect(page).to_have_url(re.compile(r"box=3[67]\d%2C16\d%2C3[67]\d%2C33\d"))
    expect(first_result(page)).to_have_text("motorcycle_right.jpg")
    page.get_by_label("Why it matched").first.click()
    expect(page.locator("#why .legend")).to_contain_text("Matching region")
    for figure in page.locator("#why figure").all():
        frame = figure.locator(".frame").bounding_box()
        assert figure.locator(".box:not(.chosen)").first.bounding_box()["x"] > frame["x"] + 0.35 * frame["width"]


@on_a_phone
def test_a_finger_scrolls_over_the_photo_and_swipes_to_the_next(page, library):
    visit(page, f"image={library.ids['coffee']}")
    area = page.locator(".picker").bounding_box()
    drag_finger(page, (area["x"] + 20, area["y"] + area["height"] - 5), (area["x"] + 50, 10))
    page.wait_for_function("() => scrollY > 80")
    assert "box=" not in page.url
    visit(page, f"photo={library.ids['rocket']}")
    expect(page.locator("#viewer .stage img")).to_be_visible()
    drag_finger(page, (250, 250), (70, 250))
    expect(page.locator("#viewer h2")).to_have_text("motorcycle_right.jpg")
    drag_finger(page, (160, 500), (165, 150))
    expect(page.locator("#viewer h2")).to_be_in_viewport()


@on_a_phone
def test_new_words_begin_a_new_search_and_a_chip_drops_the_photo(page, library):
    visit(page, f"image={library.ids['coffee']}")
    for mark in ("More like this", "Less like this"):
        page.get_by_label(mark).first.click()
        settle(page)
    expect(chips(page)).to_have_text(["This photo", "More like", "Less like"])
    chips(page).first.click()
    expect(chips(page)).to_have_text(["More like", "Less like"])
    page.go_back()
    search(page, "cat")
    expect(chips(page)).to_have_text(["Words: cat"])
    expect(first_result(page)).to_contain_text("chelsea")


@on_a_phone
def test_words_and_filters_apply_together_and_name_the_right_copy(page, library):
    def filter_by(name, value):
        press(page, "Filter")
        page.locator(f"dialog input[name={name}]").fill(value)
        press(page, "Apply")

    page.get_by_role("searchbox").fill("cat")
    filter_by("since", "soon")
    expect(page.locator("dialog .problem")).to_contain_text("not a date")
    page.keyboard.press("Escape")
    filter_by("since", "2012")
    expect(chips(page)).to_have_text(["Words: cat", "Since: 2012"])
    search(page, "cup")
    expect(chips(page)).to_have_text(["Words: cup", "Since: 2012"])

    visit(page, "")
    filter_by("folder", "2017 Phone")
    expect(page.locator("main h1")).to_have_text("1 photo")
    page.locator("main .photo").click()
    expect(page.locator("#viewer h2")).to_have_text("IMG_0042.jpg")
    page.get_by_label("Find similar").click()
    expect(page.locator(".query h2")).to_have_text("IMG_0042.jpg")
    visit(page, "name=rocket")
    page.locator("main .photo").click()
    expect(page.locator("#viewer h2")).to_have_text("rocket.jpg")


def test_the_place_and_the_focus_outlast_back_reloading_marks_and_turning(page, library, screen):
    def many_hits(route):
        """The library's real hits, over and over."""
        top = int(re.search(r"top=(\d+)", route.request.url)[1])
        route.fulfill(json=list(itertools.islice(itertools.cycle(route.fetch().json()), top)))

    def assert_unmoved(control, top):
        settle(page)
        expect(page.locator(".card")).to_have_count(144)
        expect(control).to_be_focused()
        assert top_of(control) == pytest.approx(top, abs=2)

    page.route("**/api/search*", many_hits)
    visit(page, "concept=cat")
    for count in (96, 144):
        press(page, "Show more")
        expect(page.locator(".card")).to_have_count(count)
    result = page.locator('[data-focus="result-100"]')
    result.scroll_into_view_if_needed()
    result.click(trial=True)
    top = top_of(result)
    result.click()
    page.get_by_label("Find similar").click()
    expect(page.locator(".query")).to_be_visible()
    page.go_back()
    expect(page.locator("#viewer h2")).to_be_visible()
    page.go_back()
    assert_unmoved(result, top)
    page.reload()
    assert_unmoved(result, top)

    less = page.locator('[data-focus="result-30-unlike"]')
    less.click(trial=True)
    top = top_of(less)
    less.click()
    expect(page).to_have_url(re.compile("unlike="))
    assert_unmoved(less, top)
    size = SCREENS[screen]["viewport"]
    page.set_viewport_size({"width": size["height"], "height": size["width"]})
    expect(page.locator('[data-anchor="result-30"]')).to_be_in_viewport()


def test_a_million_photos_need_few_elements_and_keep_their_place(page, library, screen):
    ids = list(range(1000, 1000 + 10**6))
    months = [{"month": f"{year}-06", "count": 50_000} for year in range(2020, 2000, -1)]
    page.route("**/api/timeline*", lambda route: route.fulfill(json={"ids": ids, "months": months, "undated": 0}))
    page.route("**/thumbnail*", lambda route: route.fulfill(path=library.folder / "coins.jpg"))
    page.reload()
    page.get_by_label("Jump to a year").select_option("2010")
    middle = page.locator(f'.photo[data-id="{ids[500_000]}"]')
    expect(middle).to_be_in_viewport()
    middle.focus()
    size = SCREENS[screen]["viewport"]
    page.set_viewport_size({"width": size["height"], "height": size["width"]})
    page.wait_for_function("(width) => innerWidth === width", arg=size["height"])
    expect(middle).to_be_in_viewport()
    expect(middle).to_be_focused()
    page.evaluate("scrollTo(0, 1e9)")
    expect(page.locator(f'.photo[data-id="{ids[-1]}"]')).to_be_in_viewport()
    assert page.locator(".photo").count() < 120


@on_a_desktop
def test_the_keyboard_is_enough(page):
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    page.get_by_label("Find similar").press("Enter")
    expect(page.locator(".query h2")).to_have_text("motorcycle_right.jpg")
    for key in ("Tab", "ArrowLeft", "Shift+ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".card .box").first).to_be_visible()
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


@on_a_desktop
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
    page.evaluate(script, [event, list(encoded(photo("camera").reduce(2)))])
    expect(first_result(page)).to_have_text("camera.jpg")


@on_a_phone
def test_a_slow_upload_shows_progress_and_gives_way_to_a_later_search(page, library):
    page.route("**/api/uploads*", lambda route: None)
    page.locator("#file").set_input_files(library.folder / "coffee.jpg")
    expect(page.get_by_role("progressbar", name="Upload")).to_be_visible()
    with page.expect_event("requestfailed", lambda request: "uploads" in request.url):
        search(page, "cat")
    expect(page.locator("#upload")).to_be_hidden()
    expect(chips(page)).to_have_text(["Words: cat"])


def test_selected_photos_are_copied_or_downloaded(page, library):
    press(page, "Select")
    for name in ("motorcycle_right", "motorcycle_left"):
        tile(page, library, name).click()
    press(page, "Copy paths")
    paths = [library.folder / f"motorcycle_{side}.jpg" for side in ("right", "left")]
    assert clipboard(page) == list(map(str, paths))
    with zipfile.ZipFile(downloaded(page, page.get_by_label("Download")).path()) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            path.name: path.read_bytes() for path in paths
        }


def test_duplicates_give_reasons_choices_and_a_list(page, library):
    library.collection.restore_duplicates()
    phone_copy = str(library.folder / "2017 Phone" / "IMG_0042.jpg")
    rocket = str(library.folder / "rocket.jpg")
    page.get_by_role("link", name="Duplicates").click()
    coins = page.locator(".groups .panel", has_text=HOSTILE)
    (reason,) = (group.reason for group in library.collection.duplicates() if group.kind == "copy")
    expect(coins.locator(".card").first).to_contain_text(re.compile(f"coins.jpg.*Kept{re.escape(reason)}"))
    expect(page.locator("main")).to_contain_text(re.compile(r"2 extras · \d+ kB to be won"))
    expect(page.locator('img[src="x"]')).to_have_count(0)

    identical = section(page, "Identical files")
    kept, extra = (
        (rocket, phone_copy) if rocket in identical.locator(".card").first.inner_text() else (phone_copy, rocket)
    )
    press(identical, "Keep this one")
    expect(identical.locator(".card").first).to_contain_text(extra)
    press(coins, "Dismiss")
    expect(coins).to_have_count(0)
    page.reload()
    press(page, "Copy the list")
    assert clipboard(page) == [kept]
    assert downloaded(page, page.get_by_text("Download the list")).path().read_text() == f"{kept}\n"
    assert Path(kept).exists()
    library.collection.restore_duplicates()


def test_labels_are_stored_as_they_are_clicked_from_two_tabs(page, library):
    def label(tab, position, names):
        visit(tab, "folder=shots")
        tab.locator("main").press(str(position))
        for name in names:
            tile(tab, library, name).click()

    page.get_by_role("link", name="Classifiers").click()
    page.get_by_label("Name").fill("my  pets")
    page.get_by_label("Classes").fill("Cat, cat")
    press(page, "Start labelling")
    expect(page.locator(".problem")).to_contain_text("two different classes")
    page.get_by_label("Classes").fill("Cat, <b>cup</b>, bird")
    press(page, "Start labelling")
    expect(page.locator("main h1")).to_have_text(ALL_PHOTOS)
    other_tab = page.context.new_page()
    other_tab.goto("/?view=classifiers")
    press(other_tab, "Label more")
    expect(other_tab.locator("#labelling")).to_be_visible()
    label(page, 1, ["chelsea0", "chelsea1"])
    with other_tab.expect_response(lambda response: '"add"' in (response.request.post_data or "")):
        label(other_tab, 2, ["coffee0"])
    other_tab.close()
    label(page, 2, ["coffee1"])

    press(page, "Train")
    expect(page.locator("main h2.class")).to_have_text(["Cat", "<b>cup</b>", "bird"])
    expect(page.locator("main .note").filter(has_text="bird")).to_contain_text("no labels")
    given = {"chelsea0": "Cat", "chelsea1": "Cat", "coffee0": "<b>cup</b>", "coffee1": "<b>cup</b>"}
    assert library.collection.labels("my pets") == {library.ids[name]: [one] for name, one in given.items()}
    page.get_by_role("link", name="Classifiers").click()
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Delete")
    expect(page.get_by_role("heading", name="my pets")).to_have_count(0)
    expect(page.locator("#labelling")).to_be_hidden()


def test_predictions_are_ranked_corrected_and_renewed(page, library, pets):
    visit(page, "view=predictions&classifier=pets")
    expect(page.locator("main section h2").first).to_have_text("Unsure")
    cats = section(page, "cat")
    scores = [int(text.removesuffix("%")) for text in cats.locator(".score").all_inner_texts()]
    assert scores == sorted(scores, reverse=True)
    expect(cats.locator(".card", has_text="chelsea0.jpg")).to_contain_text("Your label: cat")

    press(page, "Label more")
    expect(page.get_by_role("button", name="Label more")).to_have_count(0)
    held = []
    page.route("**/api/classifiers*", lambda route: held.append(route) if route.request.post_data else route.fallback())
    for name in ("astronaut0", "astronaut1"):
        page.locator(".card", has_text=f"{name}.jpg").first.get_by_label("Label as").select_option("person")
    with page.expect_request(lambda request: "classifiers" in request.url and request.method == "POST"):
        press(page, "Train")
    with page.expect_response("**/api/labels*"):
        cats.locator(".card", has_text="chelsea.jpg").get_by_label("It is cat").click()
    held[0].continue_()
    expect(section(page, "person")).to_contain_text("astronaut.jpg")
    assert library.collection.labels("pets")[library.ids["chelsea"]] == ["cat"]

    press(page, "Edit classes")
    page.get_by_label("Name of class 2").fill("kitten")
    page.keyboard.press("Enter")
    expect(page.get_by_label("New class")).to_be_focused()
    page.keyboard.type("dog\n")
    expect(page.get_by_label("Name of class 4")).to_have_value("dog")
    press(page, "Close")
    expect(page.locator("main h2.class")).to_have_text(["cup", "kitten", "person", "dog"])


@on_a_desktop
def test_a_wrong_label_comes_first_and_boxes_show_where(page, library, pets):
    for label, name in (("cat", "chelsea"), ("cup", "coffee"), ("person", "astronaut")):
        library.collection.label("pets", *library.collection.browse(name=name), add=label)
    library.collection.label("pets", library.ids["coffee3"], add="cat", only=True)
    visit(page, "view=predictions&classifier=pets")
    expect(page.locator("main section h2").first).to_have_text("Labels that may be wrong")
    expect(page.locator(".card").first).to_contain_text(re.compile("cup.*coffee3.jpg.*Your label: cat"))
    page.get_by_label("It is cup").first.click()
    press(page, "Show where, with boxes")
    expect(section(page, "cup").locator(".box").first).to_be_visible()
    expect(page.get_by_role("heading", name="Labels that may be wrong")).to_have_count(0)


def test_every_view_is_accessible_and_within_reach(page, library, pets, screen):
    def check():
        assert accessibility_faults(page) == []
        if screen == "phone":
            assert controls_out_of_reach(page) == []
            assert page.evaluate("document.documentElement.scrollWidth") == 320

    library.collection.create_classifier("pets", [f"a class with a long name {number}" for number in range(7)])
    page.emulate_media(color_scheme="dark" if screen == "phone" else "light")
    image = library.ids["motorcycle_left"]
    for query, awaited in (
        (f"image={image}&since=2019", ".card"),
        (f"image={image}&since=2019&why={library.ids['motorcycle_right']}", "#why .box"),
        (f"photo={library.ids['night sky']}", "#viewer dl"),
        ("view=duplicates", ".card"),
        ("view=folders", ".panel"),
        ("view=predictions&classifier=pets", ".card"),
        ("view=classifiers", ".chip"),
    ):
        visit(page, query)
        expect(page.locator(awaited).first).to_be_visible()
        check()
    press(page, "Label more")
    expect(page.locator("main h1")).to_have_text(ALL_PHOTOS)
    page.get_by_label("Jump to a year").select_option("Undated")
    page.evaluate("scrollTo(0, 1e9)")
    check()
    last = page.locator("main .photo").last.bounding_box()
    bar = page.locator("#labelling").bounding_box()
    assert last["y"] + last["height"] <= bar["y"]
    assert bar["height"] < page.viewport_size["height"] / 5
    press(page, "Filter")
    check()


def test_a_folder_is_added_goes_offline_and_the_server_restarts(browser, collection, tmp_path, screen):
    shots("coffee", tmp_path / "first", 1)
    drive = tmp_path / "Holiday drive"
    shots("chelsea", drive, 2)
    collection.index(tmp_path / "first", preset="fast")
    collection.remove(tmp_path / "first")
    with ExitStack() as first_run:
        server = first_run.enter_context(serving(collection.path))
        with opened(browser, server, screen) as page:
            page.get_by_role("link", name="Add a folder").click()
            page.get_by_label("A folder on this machine").fill(str(tmp_path / "nowhere"))
            press(page, "Add folder")
            expect(page.locator(".problem")).to_contain_text("no folder")
            page.get_by_label("A folder on this machine").fill(str(drive))
            press(page, "Add folder")
            expect(page.get_by_role("progressbar", name="Indexing")).to_be_visible()
            expect(page.locator("main")).to_contain_text("Done: 2 added")
            page.get_by_role("link", name="Show photos").click()
            for image in (page.locator("main .photo img").nth(position) for position in range(2)):
                expect(image).not_to_have_js_property("naturalWidth", 0)
            page.get_by_role("link", name="Folders").click()
            shots("rocket", drive, 1)
            press(page, "Refresh all")
            expect(page.locator("main")).to_contain_text("Done: 1 added")

            first_run.close()
            drive.rename(tmp_path / "unplugged")
            search(page, "name:jpg")
            expect(page.locator("main")).to_contain_text("does not answer")
            with serving(collection.path, "--port", str(server.port)):
                page.get_by_role("searchbox").press("Enter")
                expect(page.locator("main .note")).to_contain_text("Offline: “Holiday drive”. Connect the drive")
                expect(page.locator(".missing")).to_have_text([re.compile("“Holiday drive” is offline")])
                for image in page.locator("main .photo img").all():
                    expect(image).not_to_have_js_property("naturalWidth", 0)
                expect(page.locator("main .photo img")).to_have_count(2)
                assert accessibility_faults(page) == []


def test_the_gallery_works_behind_a_tls_proxy(browser, library, tmp_path):
    with tls_proxy(library.server.port, tmp_path) as address, browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        assert page.goto(address).status == 401
        page.goto(f"{address}?token={library.server.token}")
        expect(page.locator("main h1")).to_have_text(ALL_PHOTOS)
        expect(page).to_have_url(address)
        page.locator("#file").set_input_files(library.folder / "coins.jpg")
        expect(first_result(page)).to_contain_text(".jpg")
        expect(page.locator(".picker img")).not_to_have_js_property("naturalWidth", 0)
        assert [cookie["secure"] for cookie in context.cookies()] == [True]
        page.get_by_role("link", name="Folders").click()
        expect(page.locator("main")).to_contain_text("on the gallery's machine")


@on_a_desktop
def test_contact_sheets_stand_alone(page, library, tmp_path):
    run(library.collection, "duplicates", "--html", tmp_path / "sheet.html")
    page.goto((tmp_path / "sheet.html").as_uri())
    expect(page.get_by_role("link", name=HOSTILE)).to_be_visible()
    assert page.evaluate("document.images.length > 1 && [...document.images].every((image) => image.naturalWidth > 99)")


@on_a_desktop
def test_why_keeps_its_numbers_apart_where_boxes_coincide(page, library):
    regions = [{"name": name, "score": 0.9, "box": [10, 10, 200, 100], "query_box": None} for name in "abcd"]
    answer = {"match": None, "regions": regions, "notes": [], "query": None}
    page.route("**/api/why*", lambda route: route.fulfill(json=answer))
    visit(page, f"concept=cat&why={library.ids['chelsea']}")
    numbers = page.locator("#why figure .number")
    expect(numbers.last).not_to_have_css("translate", "none")
    places = [number.bounding_box() for number in numbers.all()]
    assert len(places) == 4
    for one, other in itertools.combinations(places, 2):
        assert abs(one["x"] - other["x"]) >= one["width"]
