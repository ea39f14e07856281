import shlex
import shutil

import numpy as np
import pytest
import shapely
import yaml
from make_floor import FOLDER
from PIL import Image

import nogo
from nogo.report.page import page as html

pytestmark = pytest.mark.slow

MAP, ROUTES = FOLDER / "floor.yaml", FOLDER / "simulated_routes.csv"
NOTE = 'Palette: "weg" seit März # 充電\nzweite Zeile'


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    nogo.zones(MAP, ROUTES, radius=0.25, out=(out := tmp_path_factory.mktemp("zones") / "out"))
    return out


@pytest.fixture
def out(found, tmp_path):
    return shutil.copytree(found, tmp_path / "my zones")


def opened(tab, out):
    return tab.open(html(nogo.load(out), out))


def masked(out, x, y):
    return np.asarray(Image.open(out / "keepout.pgm"))[int((9 - y) * 20), int((x + 2) * 20)] == 0


def zone_at(out, x):
    return min(nogo.load(out).zones, key=lambda zone: abs(zone.centre[0] - x))


def choose(tab, zone):
    tab.press_on(tab.page.locator(f'#labels [data-zone="{zone.id}"]'))


def on_screen(page, point):
    box, (x, y) = page.locator("#plan").bounding_box(), page.evaluate("plan.pixel", point)
    return box["x"] + x, box["y"] + y


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def saved(page, out):
    with page.expect_download() as download:
        page.locator("#save").click()
    shutil.copy(download.value.path(), out / "review.yaml")
    return (out / "review.yaml").read_text("utf-8")


def test_choosing_a_zone_shows_its_detours_beside_it(tab, out):
    page, zone = opened(tab, out), zone_at(out, 8.5)
    assert not page.locator("#detours polyline").count()
    choose(tab, zone)
    assert "went round it" in tab.text("#evidence")
    assert tab.sees("#evidence") and tab.sees(".shape.chosen")
    rows = [row.split("\t") for row in page.locator("#trips tbody tr").all_inner_texts()]
    assert [float(row[-1]) for row in rows] == [round(d["metres_lost"], 2) for d in zone.detours]
    assert page.locator("#detours .direct").count() == len(rows) > 5
    page.locator("#trips tbody tr").first.click()
    assert page.locator("#detours .chosen polyline").count() == 2
    opacity = page.locator(".shape.chosen").evaluate("(s) => getComputedStyle(s).fillOpacity")
    assert 0 < float(opacity) < 0.5


def test_the_plan_pans_and_zooms_and_its_scale_follows(tab, out):
    page = opened(tab, out)
    page.locator("#stage").scroll_into_view_if_needed()
    x, y = on_screen(page, [6, 2])
    drag(page, (x, y), (x + 40, y - 30))
    assert on_screen(page, [6, 2]) == pytest.approx((x + 40, y - 30), abs=1.5)
    before = float(page.locator("#scale").text_content().split()[0])
    for _ in range(3):
        page.get_by_label("Zoom in").click()
    assert float(page.locator("#scale").text_content().split()[0]) < before


def test_reject_and_reshape_then_save_and_rerun(tab, out, cli, monkeypatch):
    review = out / "review.yaml"
    review.write_text(f"# Night shift\n{review.read_text('utf-8')}site: {{hall: 3}}\n", "utf-8")
    page, bay, cell = opened(tab, out), zone_at(out, 3), zone_at(out, 8.5)
    assert masked(out, *bay.centre) and not masked(out, 8.5, 7.4)
    choose(tab, bay)
    page.get_by_label("Reject").check()
    page.get_by_label("Your note").fill(NOTE)
    choose(tab, cell)
    top = int(np.argmax(np.array(cell.polygon)[:, 1]))
    drag(page, tab.centre(page.locator(f'[data-corner="{top}"]')), on_screen(page, [8.5, 8.4]))
    assert tab.text("#changes").startswith("2 changed")
    text = saved(page, out)
    assert text.startswith("# Night shift") and "site: {hall: 3}" in text
    assert [z.get("note") for z in yaml.safe_load(text)["zones"] if not z["keep"]] == [NOTE]
    monkeypatch.chdir(out)
    assert cli(*shlex.split(tab.text("#command").replace("PATH/TO", str(FOLDER)))[1:]).code == 0
    assert not masked(out, *bay.centre) and masked(out, 8.5, 7.4)
    opened(tab, out)
    tab.press_on(page.locator("#labels .refused"))
    assert page.get_by_label("Your note").input_value() == NOTE


def test_saving_with_no_change_keeps_a_review_as_it_was_typed(tab, out):
    own = "zones:\n- {polygon: [[1, 1], [2, 1], [2, 3]], Keep: false}  # charger\n"
    typed = (out / "review.yaml").read_text("utf-8").replace("zones:\n", own)
    (out / "review.yaml").write_text(typed, "utf-8")
    text = saved(opened(tab, out), out)
    assert "# charger" in text and yaml.safe_load(text) == yaml.safe_load(typed)


@pytest.fixture(scope="module")
def crowded(found):
    """Simulated trips round a square, on a small and coarse floor since that is quick to search."""
    rng, along = np.random.default_rng(0), np.linspace(0, 5, 16)
    log = {"trip": np.arange(10_000).repeat(16), "x": np.tile(along + 3.5, 10_000), "y": []}
    for side, wide in zip(rng.choice([-1, 1], 10_000), rng.uniform(1.2, 1.4, 10_000), strict=True):
        across = np.interp(along, [0, 1.5, 3.5, 5], [rng.normal(0, 0.3), *[side * wide] * 2, 0])
        log["y"] += list(across + 4)
    mask = found / "keepout.yaml"
    return html(nogo.zones(None, log, radius=0.25, resolution=0.2, compare=mask))


@pytest.mark.long
def test_ten_thousand_trips_make_a_small_page_that_responds(tab, crowded):
    page = tab.open(crowded)
    assert len(crowded.encode()) < 5_000_000 and "10,000" in tab.text("main")
    page.locator("#findings button").first.click()
    assert "more are not drawn" in tab.text("#caption")
    assert page.locator("#compared").count() == 1


def test_a_reshaping_that_was_applied_can_be_undone(tab, out):
    zone, review = zone_at(out, 8.5), out / "review.yaml"
    (x, y), mask, before = zone.centre, nogo.load(out).mask, review.read_text("utf-8")
    review.write_text(before.replace(str(zone.polygon), str([[x, y], [x + 1, y], [x, y + 1]])))
    nogo.zones(MAP, ROUTES, radius=0.25, out=out, force=True)
    page = opened(tab, out)
    choose(tab, zone_at(out, 8.5))
    page.get_by_text("Undo reshaping").click()
    saved(page, out)
    result = nogo.zones(MAP, ROUTES, radius=0.25, out=out, force=True)
    assert (result.mask == mask).all() and not any(z.accepted for z in result.zones)


def test_a_corner_stops_before_the_outline_would_cross_itself(tab, out):
    square = [[5, 7], [7, 7], [7, 8.5], [5, 8.5]]
    review = out / "review.yaml"
    review.write_text(review.read_text().replace("zones:\n", f"zones:\n- polygon: {square}\n"))
    page = opened(tab, out)
    page.get_by_text("Your polygon P1").click()
    drag(page, on_screen(page, square[0]), on_screen(page, [9.5, 8]))
    assert "cannot cross itself" in tab.text("#advice")
    outline = yaml.safe_load(saved(page, out))["zones"][0]["polygon"]
    assert outline != square and shapely.Polygon(outline).is_valid
