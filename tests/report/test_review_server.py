"""``nogo review``: who may ask, and each decision from a browser to the masks."""

import http.client
import json
import shutil
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import pytest
import yaml
from make_floor import FOLDER
from report.conftest import SCREENS, Tab

import nogo
from nogo.readers.nav2 import read_nav2
from nogo.report.server import ReviewServer

pytestmark = pytest.mark.slow

BAY, CELL = (3.2, 2.8), (8.5, 5)  # in zones 1 and 2
NOTE = 'Palette: "weg" <b>seit März</b> # 充電\nzweite Zeile'


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    out = tmp_path_factory.mktemp("zones") / "out"
    nogo.zones(FOLDER / "floor.yaml", FOLDER / "simulated_routes.csv", radius=0.25, out=out)
    return out


@pytest.fixture
def out(found, tmp_path):
    return shutil.copytree(found, tmp_path / "my zones")


@pytest.fixture
def server(out, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.touch())
    (thread := threading.Thread(target=(own := ReviewServer(out)).run)).start()
    yield own
    own.server.should_exit = True
    thread.join()


@pytest.fixture
def visit(launch):
    """Open a link in a tab of its own, on a phone with touch unless told otherwise."""
    pages, errors = [], []

    def tab(url, screen="phone"):
        pages.append(
            page := launch("chromium").new_page(
                viewport=SCREENS[screen], has_touch=screen == "phone"
            )
        )
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        page.locator("#stage").scroll_into_view_if_needed()
        return Tab(page, None, screen == "phone")

    yield tab
    for page in pages:
        page.close()
    assert not errors


def masked(out, *points, name="keepout"):
    mask = read_nav2(out / f"{name}.yaml", is_mask=True)
    return [bool(mask.occupied[int((9 - y) * 20), int((x + 2) * 20)]) for x, y in points]


def press(tab, *names):
    """Press buttons by their text or id, and wait until all is saved."""
    for name in names:
        tab.press_on(tab.page.locator(name if name[0] == "#" else f"button:text-is('{name}')"))
        saved(tab)


def saved(tab):
    tab.page.wait_for_function("() => !saving.isBusy()")


def draw(tab, kind, corners):
    press(tab, "Draw")
    tab.page.select_option("#kind", kind)
    tab.page.locator("#plan").evaluate("(plan) => plan.scrollIntoView()")
    for corner in corners:
        tab.press(*tab.on_screen(corner))
    press(tab, "Finish")


def ask(url, method="GET", body=None, **headers):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=30)
    path = "/changes" if method == "POST" else f"/?{parts.query}"
    connection.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
    return connection.getresponse().status


def test_another_origin_another_host_and_no_token_are_refused(server, out):
    url, token = server.url, server.url.partition("=")[2]
    reject, own = json.dumps({"id": 1, "to": {"keep": False}}), {"X_Nogo_Token": token}
    assert url.startswith("http://127.0.0.1:")
    refused = [
        ask(url.replace(token, "")),
        ask(url, Host="rebound.example"),
        ask(url, "POST", reject),
        ask(url, "POST", reject, X_Nogo_Token=token[:-1]),
        ask(url, "POST", reject, Origin="http://127.0.0.1:1", **own),
        ask(url, "POST", reject, Origin="null", **own),
        ask(url, "POST", reject, Host="rebound.example", Origin="http://rebound.example", **own),
    ]
    assert set(refused) == {403} and masked(out, BAY) == [True]
    assert [ask(server.first_url), ask(server.first_url), ask(url)] == [303, 403, 200]
    assert ask(url, "POST", '{"id": 1, "to": {"file": "x"}}', **own) == 400
    assert ask(url, "POST", reject, **own) == 200 and masked(out, BAY) == [False]


def test_decisions_outlive_a_closed_tab_and_a_killed_server(out, visit):
    command = [sys.executable, "-m", "nogo", "review", out, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            tab = visit(process.stdout.readline().split()[1])
            press(tab, "Zone 1", "#reject", "Zone 2")
        finally:
            process.kill()
    assert masked(out, BAY, CELL) == [False, True] and len(nogo.load(out).rejected) == 1
    tab.press_on(tab.page.locator("#reject"))
    tab.page.wait_for_selector("#status:has-text('NOT saved')")
    assert tab.page.is_checked("#keep") and tab.page.locator("#shapes .keep-out").count() == 1
    with tab.page.expect_event("dialog") as asked:
        tab.page.evaluate("setTimeout(() => location.assign('about:blank'))")
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()


def test_two_tabs_lose_no_decision_and_no_note(server, out, visit):
    one, other = visit(server.url), visit(server.url, "laptop")
    for tab in (one, other):
        press(tab, "Zone 2")
        tab.page.evaluate(
            "Object.defineProperty(document, 'hidden', {value: true})"
        )  # so it is stale
    press(one, "#reject")
    for tab, note in ((one, NOTE), (other, "ask Monday")):
        tab.page.fill("#note", note)
        tab.page.locator("#note").blur()
        saved(tab)
    press(other, "Zone 1", "#reject")
    entries = yaml.safe_load((out / "review.yaml").read_text("utf-8"))["zones"]
    assert masked(out, BAY, CELL) == [False, False] and entries[1]["note"] == f"{NOTE}\nask Monday"


def test_a_note_outlives_a_typo_in_the_file_and_a_covered_opening_says_so(server, out, visit):
    tab, good = visit(server.url, "laptop"), (file := out / "review.yaml").read_text("utf-8")
    press(tab, "Zone 1")
    file.write_text(f"{good} bad: [", "utf-8")
    tab.page.fill("#note", "pallets")
    tab.page.wait_for_selector("#status:has-text('Not saved')")
    file.write_text(good, "utf-8")
    tab.page.wait_for_selector("#status:has-text('Saved, and')")
    assert "pallets" in file.read_text("utf-8")
    draw(tab, "keep-out", [[5, 0], [9, 0], [9, 2], [5, 2]])
    draw(tab, "opening", [[6, 0.5], [8, 0.5], [8, 1.5]])
    assert "still masked" in tab.text("#warning")


def test_only_a_drag_in_the_editing_mode_reshapes_and_undo_takes_it_back(server, out, visit):
    tab, before = visit(server.url), (out / "review.yaml").read_bytes()
    press(tab, "Zone 1", "Zoom to zone")
    corner = nogo.load(out).zones[0].polygon[0]
    assert tab.page.locator(".shape.chosen").bounding_box()["height"] > 120
    x, y = tab.on_screen(corner)
    tab.drag((x, y), (x + 30, y + 20))
    assert tab.on_screen(corner) == pytest.approx((x + 30, y + 20), abs=12)
    press(tab, "Edit outline")
    x, y = tab.on_screen(corner)
    tab.drag((x, y), (x + 2, y + 2))
    tab.drag((x, y), (x + 25, y), (x - 100, y + 5), (x - 125, y + 5))
    saved(tab)
    assert (out / "review.yaml").read_bytes() == before
    press(tab, "Fit")
    tab.drag(tab.centre(tab.page.locator("#handles .whole")), tab.on_screen([8, 1]))
    saved(tab)
    assert masked(out, BAY, (8, 1)) == [False, True]
    assert "cuts off" in tab.text("#warning") and tab.sees("#warning")
    tab.page.keyboard.press("Control+z")
    saved(tab)
    assert masked(out, BAY, (8, 1)) == [True, False] and not tab.text("#warning")
    assert (out / "review.yaml").read_bytes() == before


@pytest.mark.parametrize("screen", SCREENS)
def test_zones_are_drawn_changed_and_deleted(server, out, visit, screen):
    tab = visit(server.url, screen)
    draw(tab, "keep-out", [[3, 2], [6, 2], [6, 4], [3, 4]])
    assert masked(out, (5.5, 3)) == [True] and tab.page.locator("#findings button").count() == 3
    tab.page.fill("#note", "charger")
    press(tab, "Delete")
    assert masked(out, (5.5, 3), (3.5, 3)) == [False, True]
    press(tab, "Undo")
    assert masked(out, (5.5, 3)) == [True] and tab.page.input_value("#note") == "charger"
    draw(tab, "speed", [[5, 0], [9, 0], [9, 2]])
    tab.page.fill("#value", "0.3")
    tab.page.locator("#value").blur()
    draw(tab, "one-way", [[12, 5], [12, 2], [13.5, 2], [13.5, 5]])
    result = nogo.load(out)
    assert [zone.speed_limit for zone in result.speed_zones] == [0.3]
    assert result.one_way_zones[0].direction == pytest.approx(-1.57, abs=0.05)
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= SCREENS[screen]["width"]
