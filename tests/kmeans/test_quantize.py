import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import ExifTags, Image, ImageCms

from mixreg.files import written_whole

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)


@pytest.fixture
def quantized(cli, tmp_path):
    def run(image, k, source="in.png", out="out.png", **saving):
        image.save(tmp_path / source, **saving)
        status, _, errors = cli("quantize", tmp_path / source, "-k", k, "-o", tmp_path / out)
        assert status == 0, errors
        with Image.open(tmp_path / out) as result:
            return result.copy()

    return run


@pytest.mark.parametrize("out", ["out.png", "out.TIF", "out.webp"])
def test_the_file_has_k_colours(quantized, out):
    result = quantized(Image.fromarray(PIXELS), 5, out=out)
    assert (result.size, len(result.getcolors())) == ((30, 20), 5)


@pytest.mark.parametrize("mode", ["1", "P", "CMYK"])
def test_few_colours_are_kept_exactly(quantized, mode):
    image = Image.fromarray(PIXELS // 128 * 255).convert(mode)
    assert_array_equal(quantized(image, 8, "in.tif").convert("RGB"), image.convert("RGB"))


def test_grey_stays_grey_and_every_pixel_counts(quantized):
    result = quantized(Image.fromarray(np.uint8([[10, 10, 10, 30, 200, 220]])), 2)
    assert (result.mode, np.asarray(result).tolist()) == ("L", [[15, 15, 15, 15, 210, 210]])


def test_16_bit_grey_is_scaled(quantized):
    result = quantized(Image.fromarray(np.uint16([[10, 20, 200, 220]]) * 257), 2)
    assert np.asarray(result).tolist() == [[15, 15, 210, 210]]


def test_a_channel_with_one_value_is_kept(quantized):
    image = Image.fromarray(np.uint8([[[7, 10, 9], [7, 20, 9], [7, 200, 9]]]))
    assert np.asarray(quantized(image, 2)).tolist() == [[[7, 15, 9], [7, 15, 9], [7, 200, 9]]]


@pytest.mark.parametrize("mode", ["LA", "RGBA"])
def test_pixels_count_by_their_opacity(quantized, mode):
    image = Image.fromarray(np.uint8([[[10, 255], [70, 51], [140, 255], [255, 0]]])).convert(mode)
    result = quantized(image, 2)
    assert result.mode == mode
    assert np.asarray(result)[0, :3, 0].tolist() == [20, 20, 140]
    assert_array_equal(result.getchannel("A"), image.getchannel("A"))


def test_a_transparent_palette_entry_stays_transparent(quantized):
    image = Image.fromarray(PIXELS).quantize(16)
    result = quantized(image, 3, transparency=0)
    assert_array_equal(np.asarray(result)[..., 3] == 0, np.asarray(image) == 0)


def test_a_wholly_transparent_picture(quantized):
    assert quantized(Image.new("RGBA", (4, 4)), 3).getchannel("A").getextrema() == (0, 0)


@pytest.mark.parametrize("source", ["in.jpg", "in.png", "in.tif"])
def test_a_rotated_photo_comes_out_upright_with_its_profile(quantized, source):
    stored = np.zeros((16, 32, 3), np.uint8)
    stored[:, :16] = 255
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # Turn clockwise, so the left half goes on top.
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    result = quantized(Image.fromarray(stored), 2, source, exif=exif, icc_profile=profile)
    assert_array_equal(np.asarray(result) > 128, np.rot90(stored, -1) > 128)
    assert ExifTags.Base.Orientation not in result.getexif()
    assert result.info["icc_profile"] == profile


@pytest.mark.parametrize("k", [["1,2,3"], ["1", "2", "3"], ["1,", "2,", "3"], ["1-3"]])
def test_several_k_give_a_sheet(cli, tmp_path, k):
    Image.fromarray(PIXELS).save(tmp_path / "in.png")
    status, out, _ = cli("quantize", tmp_path / "in.png", "-k", *k, "-o", tmp_path / "out.png")
    assert (status, len(out.splitlines())) == (0, 3)
    sheet = np.asarray(Image.open(tmp_path / "out.png"))
    # Panels of 180 x 120 with gaps of 14.
    panels = [sheet[14:134, left : left + 180] for left in range(14, sheet.shape[1], 194)]
    assert [len(np.unique(p.reshape(-1, 3), axis=0)) for p in panels] == [600, 1, 2, 3]


@pytest.mark.parametrize(
    ("source", "k", "out", "message"),
    [
        ("in.png", 2, "in.png", "never overwritten"),
        ("in.png", 2, "link.png", "never overwritten"),
        ("link.png", 2, "in.png", "never overwritten"),
        ("in.png", 2, "out.txt", "ends in .png"),
        ("in.png", 2, "absent/out.png", "no folder"),
        ("in.png", 2, "out.jpg", "transparency"),
        ("in.png", 0, "out.png", "-k must be a whole number"),
        ("in.png", "ten", "out.png", "-k must be a whole number"),
        ("in.png", "9-2", "out.png", "must rise"),
        ("in.png", "1-99", "out.png", "at most 24"),
        ("absent.png", 2, "out.png", "No such file"),
        ("text.png", 2, "out.png", "not a picture"),
        ("cut.png", 2, "out.png", "truncated"),
    ],
)
def test_refusals_change_no_file(cli, tmp_path, source, k, out, message):
    Image.fromarray(np.dstack([PIXELS, PIXELS[..., 0]])).save(tmp_path / "in.png")
    (tmp_path / "link.png").symlink_to("in.png")
    (tmp_path / "text.png").write_text("a,b\n1,2\n")
    (tmp_path / "cut.png").write_bytes((tmp_path / "in.png").read_bytes()[:500])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, errors = cli("quantize", tmp_path / source, "-k", k, "-o", tmp_path / out)
    assert status == 2
    assert message in errors
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_full_disk_leaves_the_old_output(cli, tmp_path, monkeypatch):
    def save_half(image, path, *_, **__):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    Image.fromarray(PIXELS).save(tmp_path / "in.png")
    (tmp_path / "out.png").write_bytes(b"old")
    monkeypatch.setattr(Image.Image, "save", save_half)
    status, _, errors = cli("quantize", tmp_path / "in.png", "-k", 2, "-o", tmp_path / "out.png")
    assert (status, "No space left" in errors) == (2, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.png", "out.png"]
    assert (tmp_path / "out.png").read_bytes() == b"old"


def test_a_replaced_file_keeps_its_permissions_and_links(tmp_path):
    private, link = tmp_path / "private.txt", tmp_path / "link.txt"
    private.touch(0o600)
    link.symlink_to(private)
    with written_whole(link) as draft:
        draft.write_text("new")
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("new", 0o600)
    assert link.is_symlink()
