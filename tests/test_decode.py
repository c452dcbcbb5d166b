import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import rawpy
import tifffile
from PIL import Image, ImageCms, ImageFile, PngImagePlugin

from indexer.decode.exif import TRANSPOSES
from indexer.decode.formats import all_formats
from indexer.decode.photo import decode
from indexer.decode.source import from_bytes, read_source
from indexer.errors import UnreadableError
from tests.photos import encoded, names, photo

all_formats()
CAT = photo("chelsea").resize((448, 300))
PIXELS, GREY = np.asarray(CAT), np.asarray(CAT.convert("L"))


def difference(data, expected=CAT, name="x"):
    image, facts = decode(from_bytes(data, name), 224)
    assert (facts.width, facts.height) == expected.size
    small, wanted = (np.asarray(one.convert("RGB").resize((48, 48)), float) for one in (image, expected))
    return np.abs(small - wanted).mean()


def tiff(samples, **options):
    tifffile.imwrite(buffer := io.BytesIO(), samples, **options)
    return buffer.getvalue()


def with_stray_bytes():
    data = encoded(CAT)
    at = data.index(b"\xff\xdb")
    return data[:at] + b"\0\1\2junk" + data[at:]


def psd():
    header = struct.pack(">4sH6xHIIHH", b"8BPS", 1, 3, CAT.height, CAT.width, 8, 3)
    return header + bytes(14) + PIXELS.transpose(2, 0, 1).tobytes()


def with_long_xmp():
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", "<x>" + "history " * 400_000 + "</x>", zip=True)
    return encoded(CAT, "PNG", pnginfo=chunks)


COLOUR = {
    "progressive": lambda: encoded(CAT, progressive=True),
    "cmyk": lambda: encoded(CAT.convert("CMYK")),
    "stray bytes": with_stray_bytes,
    "multi-picture": lambda: encoded(CAT, "MPO", save_all=True, append_images=[photo("coffee")]),
    "motion photo": lambda: encoded(CAT) + b"\0\0\0\x18ftypmp42" + bytes(range(256)) * 500,
    "broken exif": lambda: encoded(CAT, exif=b"Exif\0\0II*\0\xff\xff\xff\x7f" + b"\x93" * 40),
    **{
        kind: lambda kind=kind: encoded(CAT, kind)
        for kind in ("PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP", "JXL", "JPEG2000")
    },
    "palette": lambda: encoded(CAT.quantize(), "PNG"),
    "animated gif": lambda: encoded(CAT, "GIF", save_all=True, append_images=[CAT.rotate(180)]),
    "animated webp": lambda: encoded(CAT, "WEBP", save_all=True, append_images=[CAT.rotate(180)]),
    "16-bit png": lambda: cv2.imencode(".png", PIXELS[..., ::-1].astype("u2") * 257)[1].tobytes(),
    "12-bit png": lambda: cv2.imencode(".png", PIXELS[..., ::-1].astype("u2") * 16)[1].tobytes(),
    "16-bit tiff": lambda: tiff(PIXELS.astype("u2") * 257),
    "12-bit tiff": lambda: tiff(PIXELS.astype("u2") * 16, compression="zlib"),
    "big-endian bigtiff": lambda: tiff(PIXELS, bigtiff=True, byteorder=">"),
    "photoshop": psd,
    "png with long xmp": with_long_xmp,
    "float tiff": lambda: tiff(PIXELS.astype("f4") / 255, photometric="rgb"),
}


@pytest.mark.parametrize("kind", COLOUR)
def test_every_kind_of_file_gives_the_same_pixels_and_ranking(kind, balanced):
    data = COLOUR[kind]()
    assert difference(data) < 3
    (hit,) = balanced.search(data, top=1)
    assert names([hit]) == ["chelsea"]
    assert hit.score > 0.8


@pytest.mark.parametrize(
    "samples",
    [GREY.astype("u2") * 257, GREY.astype(">u2") * 257, GREY.astype("u2") * 16, GREY / np.float32(255), GREY / 255.0],
)
def test_deep_grey_keeps_its_tones(samples):
    assert difference(tiff(samples), CAT.convert("L")) < 1.5


@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "HEIF", "WEBP", "PNG", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_exactly_once(kind, orientation):
    undo = TRANSPOSES.get({6: 8, 8: 6}.get(orientation, orientation))
    exif = Image.Exif()
    exif[274] = orientation
    upright = CAT.resize((224, 150))
    assert (
        difference(encoded(upright if undo is None else upright.transpose(undo), kind, exif=exif.tobytes()), upright)
        < 3
    )


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF"])
def test_hidden_pixels_do_not_count(kind):
    mask, expected = Image.new("L", CAT.size), CAT.copy()
    mask.paste(255, (0, 0, 224, 300))
    expected.paste("white", (224, 0, 448, 300))
    veiled = CAT.copy()
    veiled.putalpha(mask)
    assert difference(encoded(veiled, kind, lossless=True, exact=True), expected) < 1


def test_a_wide_gamut_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
    profile = bytearray(srgb.tobytes().replace("sRGB".encode("utf-16-be"), "Wide".encode("utf-16-be")))
    prophoto = {b"rXYZ": (0.7977, 0.288, 0), b"gXYZ": (0.1352, 0.7119, 0), b"bXYZ": (0.0313, 0, 0.8249)}
    for tag, primary in prophoto.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in primary))
    wide = ImageCms.profileToProfile(CAT, srgb, ImageCms.ImageCmsProfile(io.BytesIO(profile)))
    assert difference(encoded(wide, "PNG", icc_profile=None)) > 4
    assert difference(encoded(wide, "PNG", icc_profile=bytes(profile))) < 1
    assert difference(encoded(CAT, "PNG", icc_profile=b"nonsense")) < 1


def dng(preview, orientation):
    """A Bayer mosaic of the cat, and perhaps an embedded preview of something else."""
    mosaic = np.zeros(GREY.shape, "u2")
    for (row, column), channel in {(0, 0): 0, (0, 1): 1, (1, 0): 1, (1, 1): 2}.items():
        mosaic[row::2, column::2] = (PIXELS[row::2, column::2, channel] / 255) ** 2.2 * 65535
    common = [(50706, "B", 4, (1, 4, 0, 0)), (50708, "s", 0, "Test"), (274, "H", 1, orientation)]
    common.append((306, "s", 0, "2007:02:19 12:00:00"))
    pattern = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    with tifffile.TiffWriter(buffer := io.BytesIO()) as writer:
        if preview:
            writer.write(np.asarray(preview), subfiletype=1, subifds=1, extratags=common)
        writer.write(mosaic, photometric="cfa", subfiletype=0, extratags=pattern + ([] if preview else common))
    return buffer.getvalue()


def test_raw_uses_its_preview_turned_once():
    preview = photo("coffee").resize(CAT.size)
    assert difference(dng(preview, 6), preview.rotate(-90, expand=True), "a.DNG") < 1


def test_raw_without_a_preview_is_developed(balanced, tmp_path):
    (path := tmp_path / "a.dng").write_bytes(dng(None, 1))
    assert names(balanced.search(path, top=1)) == ["chelsea"]


def test_raw_is_known_by_its_content_and_never_shown_as_its_thumbnail():
    data = dng(photo("coffee").resize((160, 107)), 1)
    by_name = decode(from_bytes(data, "a.dng"), 224)
    assert by_name.image.width > 160
    assert decode(from_bytes(data), 224) == by_name
    with pytest.raises(UnreadableError, match="RAW"):
        decode(from_bytes(data[: len(data) // 3]), 224)


def test_raw_gives_its_preview_and_date_without_unpacking_the_sensor_data():
    preview = photo("coffee").resize(CAT.size)
    cut = dng(preview, 1)[:-100_000]
    with pytest.raises(rawpy.LibRawError):
        rawpy.imread(io.BytesIO(cut)).unpack()
    assert difference(cut, preview) < 1
    assert decode(from_bytes(cut), 224).facts.taken == "2007-02-19"


def test_a_jpeg_named_as_raw_still_opens():
    assert difference(encoded(CAT), name="a.nef") < 3


def test_heic_uses_an_embedded_preview_and_reports_the_full_size():
    pillow_heif.from_pillow(large := CAT.resize((1344, 900))).save(buffer := io.BytesIO(), thumbnails=[400])
    assert decode(from_bytes(buffer.getvalue()), 224).image.width <= 400
    assert difference(buffer.getvalue(), large) < 4


@pytest.mark.parametrize(
    ("kind", "options"), [("JPEG", {}), ("PNG", {}), ("BMP", {}), ("GIF", {"interlace": False}), ("TIFF", {})]
)
def test_truncated_files_count_if_most_decodes(kind, options):
    data = encoded(CAT, kind, **options)
    assert "truncated" in decode(from_bytes(data[: len(data) * 85 // 100]), 224).facts.damage
    with pytest.raises(UnreadableError, match="truncated"):
        decode(from_bytes(data[: len(data) // 4]), 224)


def test_a_blank_sky_is_not_taken_for_missing_rows():
    tall = Image.new("RGB", (448, 900), "white")
    tall.paste(CAT, (0, 600))
    assert difference(encoded(tall)[:-2], tall) < 3


def test_a_truncated_progressive_jpeg_is_whole_but_named():
    data = encoded(CAT, progressive=True)
    assert difference(cut := data[: len(data) * 2 // 3]) < 4
    assert decode(from_bytes(cut), 224).facts.damage


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [23_000, 60_000])
def test_past_the_limit_the_refusal_names_it_without_decoding(side):
    data = bytearray(encoded(Image.new("L", (1, 1)), "PNG"))
    struct.pack_into(">2I", data, 16, side, side)
    struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    with pytest.raises(UnreadableError, match="limit of 500 megapixels"):
        decode(from_bytes(bytes(data)), 224)


def test_real_orientation_samples_agree(data):
    upright = Image.open(data / "formats/orientation/Landscape_1.jpg")
    assert max(difference(path.read_bytes(), upright) for path in (data / "formats/orientation").glob("*.jpg")) < 3


def test_pngsuite_matches_opencv(data):
    for path in sorted((data / "formats/pngsuite").glob("basn*.png")):
        samples = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        samples = np.atleast_3d(samples / np.iinfo(samples.dtype).max)
        alpha = samples[..., 3:] if samples.shape[2] == 4 else 1
        expected = 255 * (samples[..., 2::-1] * alpha + 1 - alpha)
        assert np.abs(np.asarray(decode(read_source(str(path)), 224).image) - expected).max() <= 2, path.name


def test_every_format_sample_is_indexed(data, collection):
    report = collection.index(data / "formats", preset="fast")
    assert (report.failed, report.damaged) == ([], [])
    assert report.added > 65


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_a_big_endian_bigtiff_keeps_its_orientation_and_date(orientation):
    tags = [(274, "H", 1, orientation), (306, "s", 0, "2007:02:19 12:00:00")]
    data = tiff(PIXELS, bigtiff=True, byteorder=">", extratags=tags)
    assert difference(data, CAT if orientation == 1 else CAT.transpose(TRANSPOSES[orientation])) < 1
    assert decode(from_bytes(data), 224).facts.taken == "2007-02-19"


def test_jpeg_xl_keeps_a_compressed_date():
    exif = Image.Exif()
    exif[306] = "2007:02:19 12:00:00"
    data = encoded(CAT, "JXL", exif=exif.tobytes(), compress_metadata=True, effort=1)
    assert b"brobExif" in data
    assert decode(from_bytes(data), 224).facts.taken == "2007-02-19"


def hdr_signal(transfer):
    """The cat in BT.2020, with white where BT.2408 puts it, by the forward formulas of BT.2100."""
    srgb = PIXELS / 255
    light = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    light = light @ np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]).T
    if transfer == 16:
        power = (light * 203 / 10000) ** (2610 / 16384)
        return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    scene = light * 0.265
    upper = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


def hdr_file(kind, transfer):
    signal = hdr_signal(transfer)
    if kind == "HEIF":
        picture = pillow_heif.from_bytes("RGB;16", CAT.size, (signal * 65535).astype("<u2").tobytes())
        options = {"color_primaries": 9, "transfer_characteristics": transfer, "matrix_coefficients": 9}
        picture.save(buffer := io.BytesIO(), quality=80, full_range_flag=1, **options)
        return buffer.getvalue()
    image = Image.fromarray((signal * 255).round().astype("u1"))
    if kind == "PNG":
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"cICP", bytes([9, transfer, 0, 1]))
        return encoded(image, "PNG", pnginfo=chunks)
    data = bytearray(encoded(image, "AVIF", quality=95, speed=10))
    struct.pack_into(">2H", data, data.index(b"nclx") + 4, 9, transfer)
    return bytes(data)


@pytest.mark.parametrize("kind", ["HEIF", "AVIF", "PNG"])
@pytest.mark.parametrize("transfer", [16, 18], ids=["pq", "hlg"])
def test_hdr_looks_like_the_sdr_picture(kind, transfer):
    assert difference(hdr_file(kind, transfer)) < 2.5


@pytest.mark.parametrize(
    ("name", "sdr", "tolerance"),
    [
        ("pq.heic", "sdr.jpg", 1),
        ("hlg.heic", "sdr.jpg", 1),
        ("seine_hdr_rec2020.avif", "seine_sdr_gainmap_srgb.jpg", 14),
    ],
)
def test_real_hdr_samples(data, name, sdr, tolerance):
    folder = data / "faults/hdr"
    assert difference((folder / name).read_bytes(), Image.open(folder / sdr)) < tolerance


@pytest.mark.parametrize("share", [0.3, 0.95])
def test_a_truncated_heic_is_refused(share):
    data = encoded(CAT, "HEIF", tile_size=128)
    with pytest.raises(UnreadableError, match="truncated"):
        decode(from_bytes(data[: int(len(data) * share)]), 224)


@pytest.mark.parametrize("error", [MemoryError(), OSError("out of memory error when reading image file")])
def test_a_lack_of_memory_is_not_blamed_on_the_file(error, monkeypatch):
    def fail(image):
        raise error

    source = from_bytes(encoded(CAT))
    monkeypatch.setattr(ImageFile.ImageFile, "load", fail)
    with pytest.raises(MemoryError):
        decode(source, 224)


def test_the_host_keeps_its_pixel_limit_and_large_pictures_still_open():
    program = """
import io, warnings, numpy
from PIL import Image, PngImagePlugin
warnings.simplefilter("error")
Image.new("L", (16000, 12000)).save(large := io.BytesIO(), "JPEG")
state = lambda: (Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK, list(warnings.filters))
before = state()
from indexer.decode.photo import decode
from indexer.decode.source import from_bytes
assert decode(from_bytes(large.getvalue()), 224).facts.width == 16000
assert state() == before
"""
    subprocess.run([sys.executable, "-c", program], check=True)
