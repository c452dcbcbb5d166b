import numpy as np
import pytest
from PIL import Image, ImageOps

from indexer.arrays import unit
from indexer.boxes import overlaps
from indexer.store import index_building, neighbours
from indexer.store.projection import fit_projection, pack_projection, unpack_projection
from indexer.store.store import Store
from retrieval import LookalikeError
from retrieval.search import similar
from tests.photos import encoded, names, photo, shots


def overlap(first, second):
    corners = np.array([first, second]).reshape(2, 2, 2).cumsum(axis=1).reshape(2, 4)
    return overlaps(corners[:1], corners[1:]).item()


@pytest.mark.parametrize("feature", ["joined", "resfeats", "da-single", "da-multi"])
def test_each_feature_finds_the_other_view(balanced, samples, feature):
    hits = balanced.search(samples / "motorcycle_left.jpg", top=99, feature=feature)
    assert names(hits)[0] == "motorcycle_right"
    assert [hit.rank for hit in hits] == list(range(1, 12))
    assert sorted((hit.score for hit in hits), reverse=True) == [hit.score for hit in hits]
    assert balanced.search(samples / "motorcycle_left.jpg", top=3, feature=feature) == hits[:3]


@pytest.mark.parametrize(
    "edit",
    [
        ImageOps.mirror,
        lambda image: image.rotate(90, expand=True),
        lambda image: image.reduce(3),
        lambda image: image.crop((120, 30, 320, 230)),
    ],
)
def test_edited_queries_find_their_original(balanced, edit):
    assert names(balanced.search(encoded(edit(photo("astronaut"))), top=1)) == ["astronaut"]


def test_scores_are_sensible_from_one_photo_to_a_hundredfold_of_near_copies(collection, tmp_path):
    (folder := tmp_path / "burst").mkdir()
    cat = photo("chelsea")
    for count in (1, 10, 100):
        for number in range(count):
            cat.crop((number % 10, number // 10, 430 + number % 10, 280 + number // 10)).save(folder / f"{number}.jpg")
        collection.index(folder, preset="fast")
        resaved = collection.search(encoded(Image.open(folder / "0.jpg"), quality=60), top=100)
        assert resaved[names(resaved).index("0")].score > 0.8
        assert collection.search(encoded(photo("rocket")), top=1)[0].score < 0.5
    shots("rocket", folder, 2)
    collection.index()
    assert names(collection.search(folder / "rocket0.jpg", top=1)) == ["rocket1"]


def test_the_projection_is_refitted_only_when_the_collection_has_doubled(indexed, photos):
    def projection():
        return next(indexed.path.glob("index/*/projection.bin")).read_bytes()

    first = projection()
    for total, is_same in ((11, True), (12, False)):
        shots("coffee", photos, total)
        indexed.index()
        assert (projection() == first) == is_same


def test_the_projection_keeps_what_it_was_not_fitted_on():
    vectors = unit(np.random.default_rng(0).standard_normal((60, 900), np.float32))
    project = unpack_projection(pack_projection(fit_projection(vectors[:20])))
    products = project(vectors[20:]) @ project(unit(vectors[20:] + 0.3 * vectors[:40][::-1].round(2))).T
    assert np.diag(products).min() > 0.85
    assert np.abs(products).mean() < 0.1


@pytest.mark.parametrize(
    "query", [{"image": "coffee"}, {"concept": "cat"}, {"text": "space"}, {"image": "coins", "text": "stone"}]
)
def test_a_filter_restricts_the_full_ranking(balanced, samples, query):
    query = {name: samples / f"{value}.jpg" if name == "image" else value for name, value in query.items()}
    dates = {picture.id: picture.taken for picture in balanced.pictures(balanced.browse())}
    expected = [hit for hit in balanced.search(**query, top=99) if "2015" <= dates[hit.id] < "2020"][:4]
    found = balanced.search(**query, top=4, since="2015-06-15", until="2019", folder=samples)
    assert names(found) == names(expected)
    assert [hit.score for hit in found] == pytest.approx([hit.score for hit in expected], abs=1e-5)


def test_the_clustered_index_agrees_with_exact_search(collection, tmp_path, monkeypatch):
    for name, value in {"MAX_EXACT_ROWS": 40, "MAX_UNCLUSTERED_ROWS": 8}.items():
        monkeypatch.setattr(index_building, name, value)
    monkeypatch.setattr(neighbours, "_PROBED_CLUSTERS", 6)
    monkeypatch.setattr(similar, "_WIDE_FILTER", 10)
    root = tmp_path / "photos"
    for name in ("coffee", "chelsea", "rocket", "astronaut"):
        shots(name, root / name, 20)
    collection.index(root, preset="fast")
    for count, clustered in ((10, 90), (13, 90)):
        shots("camera", root / "camera", count)
        collection.index()
        store = Store(collection.path)
        index = store.indexes.open(store.features().space())
        assert (index.clustered, len(index)) == (clustered, 80 + count)
    vectors = index.vectors(slice(None))
    exact = np.argsort(-vectors @ vectors.T, axis=1)[:, :5]
    assert (index.nearest(vectors, 5, exact=True)[1] == exact).mean() > 0.99
    assert (index.nearest(vectors, 5)[1] == exact).mean() > 0.95
    query = root / "coffee/coffee0.jpg"
    everything = collection.search(query, top=999)
    assert len(everything) == 92
    assert (
        names(collection.search(query, top=15, folder=root / "rocket"))
        == [one for one in names(everything) if "rocket" in one][:15]
    )
    collection.remove(*(hit.path for hit in everything[:15]))
    assert set(names(collection.search(query, top=4))) == set(names(everything[15:19]))
    assert len(collection.search(query, top=70)) == 70


@pytest.mark.parametrize("preset", ["fast", "balanced"])
def test_a_box_finds_a_small_object_and_says_where(collection, photos, preset):
    scene = photo("motorcycle_left")
    scene.paste(photo("chelsea").crop((90, 0, 390, 300)).resize((200, 200)), (520, 20))
    scene.rotate(90, expand=True).save(photos / "cluttered.jpg") if preset == "balanced" else scene.save(
        photos / "cluttered.jpg"
    )
    collection.index(photos, preset=preset)
    (hit,) = collection.search(photos / "chelsea.jpg", box=(90, 0, 300, 300), top=1)
    assert names([hit]) == ["cluttered"]
    assert overlap(hit.box, (20, 21, 200, 200) if preset == "balanced" else (520, 20, 200, 200)) > 0.25
    with pytest.raises(LookalikeError, match="covers none"):
        collection.search(photos / "chelsea.jpg", box=(900, 0, 10, 10))


@pytest.mark.parametrize(
    ("concept", "expected"),
    [("cat", "chelsea"), ("Animals", "chelsea"), ("espresso", "coffee"), ("motorbike", "motorcycle")],
)
def test_concepts_cover_their_kinds(balanced, concept, expected):
    assert names(balanced.search(concept=concept, top=1))[0].startswith(expected)


def test_long_texts_and_false_dates_are_refused(balanced):
    with pytest.raises(LookalikeError, match="limit of 63"):
        balanced.search(text="cat " * 99)
    with pytest.raises(LookalikeError, match="not a date"):
        balanced.search(concept="cat", since="01/02/2024")


def test_queries_combine(balanced, samples):
    cat, cup, left = (encoded(photo(name)) for name in ("chelsea", "coffee", "motorcycle_left"))
    assert set(names(balanced.search(cat, like=[cup], top=2))) == {"chelsea", "coffee"}
    assert names(balanced.search(cat, like=[cup], unlike=[cat], top=1)) == ["coffee"]
    assert names(balanced.search(like=[cat, cup], text="a furry animal", top=1)) == ["chelsea"]
    assert names(balanced.search(like=[cat, cup], concept="beverage", top=1)) == ["coffee"]
    assert "motorcycle" not in names(balanced.search(text="a machine", unlike=[left], top=1))[0]


def test_explanations_name_and_place_what_is_shared(balanced, samples):
    scene = photo("gravel").resize((900, 600))
    scene.paste(photo("chelsea"), (440, 290))
    region = balanced.explain(samples / "chelsea.jpg", encoded(scene))[0]
    assert (region.name, region.match) == ("matching region", "copy")
    assert overlap(region.other_box, (440, 290, 451, 300)) > 0.9
    assert balanced.explain(samples / "coffee.jpg")[0].name == "espresso"
