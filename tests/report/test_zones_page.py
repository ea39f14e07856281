import shutil

import numpy as np
import pytest
from make_floor import FOLDER

import nogo
from nogo.report.page import page as html

pytestmark = pytest.mark.slow

MAP, ROUTES = FOLDER / "floor.yaml", FOLDER / "simulated_routes.csv"


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    nogo.zones(MAP, ROUTES, radius=0.25, out=(out := tmp_path_factory.mktemp("zones") / "out"))
    return out


@pytest.fixture
def out(found, tmp_path):
    return shutil.copytree(found, tmp_path / "my zones")


def opened(tab, out):
    return tab.open(html(nogo.load(out), out))


def zone_at(out, x):
    return min(nogo.load(out).zones, key=lambda zone: abs(zone.centre[0] - x))


def choose(tab, zone):
    tab.press_on(tab.page.locator(f'#labels [data-zone="{zone.id}"]'))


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
    x, y = tab.on_screen([6, 2])
    tab.drag((x, y), (x + 40, y - 30))
    assert tab.on_screen([6, 2]) == pytest.approx((x + 40, y - 30), abs=1.5)
    before = float(page.locator("#scale").text_content().split()[0])
    for _ in range(3):
        page.get_by_label("Zoom in").click()
    assert float(page.locator("#scale").text_content().split()[0]) < before


def test_the_page_is_read_only_and_shows_only_what_is_in_force(tab, out):
    review = out / "review.yaml"
    review.write_text(review.read_text("utf-8").replace("keep: true", "keep: false"), "utf-8")
    page = opened(tab, out)
    choose(tab, zone_at(out, 3))
    assert "not in force" in tab.text(".warning") and page.locator("#shapes .keep-out").count() == 2
    assert not page.locator("textarea, [type=radio], #handles *").count()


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
