import os
import shutil

import numpy as np
import pytest

from nogo.report.page import page as html

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
SCREENS = {"laptop": {"width": 1280, "height": 800}, "phone": {"width": 375, "height": 667}}


@pytest.fixture(scope="package")
def launch():
    from playwright.sync_api import sync_playwright

    started = {}

    def browser(name):
        if name == "firefox":
            program = shutil.which("firefox") or shutil.which("firefox-esr")
            # Playwright loses a page that Back takes from the cache. Forms are still restored.
            uncached = {"browser.sessionhistory.max_total_viewers": 0}
            options = {"channel": "moz-firefox", "firefox_user_prefs": uncached}
        else:
            program = shutil.which("chromium") or shutil.which("google-chrome")
            options = {"args": QUIET.split()}
        if program is None and (name == "firefox" or not os.environ.get("CI")):
            pytest.skip(f"no {name} on PATH")
        if name not in started:
            started[name] = getattr(playwright, name).launch(executable_path=program, **options)
        return started[name]

    with sync_playwright() as playwright:
        yield browser


class Tab:
    """One page on one screen. On a phone `press` is a tap, where Playwright can make one."""

    def __init__(self, page, folder, taps):
        self.page, self.folder, self.taps = page, folder, taps

    def open(self, text):
        (file := self.folder / "alone.html").write_text(text, "utf-8")
        self.page.goto(file.as_uri())
        return self.page

    def press(self, x, y):
        (self.page.touchscreen.tap if self.taps else self.page.mouse.click)(x, y)

    def press_on(self, locator):
        locator.evaluate("(part) => part.scrollIntoView({block: 'center', inline: 'nearest'})")
        self.press(*self.centre(locator))

    def centre(self, locator):
        box = locator.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def on_screen(self, point):
        """Where a point of the floor is."""
        box, (x, y) = (
            self.page.locator("#plan").bounding_box(),
            self.page.evaluate("plan.pixel", point),
        )
        return box["x"] + x, box["y"] + y

    def drag(self, *ways):
        """From start to end. On a phone it takes a start and an end for each finger."""
        if not self.taps:
            self.page.mouse.move(*ways[0])
            self.page.mouse.down()
            self.page.mouse.move(*ways[1], steps=3)
            return self.page.mouse.up()
        session, (starts, ends) = (
            self.page.context.new_cdp_session(self.page),
            (ways[::2], ways[1::2]),
        )
        for kind, share in (("Start", 0), ("Move", 0.5), ("Move", 1), ("End", None)):
            at = [] if share is None else np.add(starts, share * np.subtract(ends, starts)).tolist()
            fingers = [{"id": k, "x": x, "y": y} for k, (x, y) in enumerate(at)]
            session.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers}
            )
        return session.detach()

    def text(self, selector):
        return self.page.locator(selector).first.inner_text()

    def sees(self, selector):
        """Whether the top of an element is on the screen, and under no panel."""
        return self.page.locator(selector).first.evaluate(
            """(part) => {
                const box = part.getBoundingClientRect();
                const top = document.elementFromPoint(box.x + box.width / 2, box.y + 8);
                return top !== null && !top.closest("#panel") === !part.closest("#panel");
            }"""
        )


@pytest.fixture(params=[f"{b}-{s}" for b in ("chromium", "firefox") for s in SCREENS])
def tab(launch, tmp_path, request):
    """It fails on anything that a page must not do."""
    name, screen = request.param.split("-")
    page, trouble = launch(name).new_page(viewport=SCREENS[screen], has_touch=screen == "phone"), []
    own = ("data:", "file:")
    page.set_default_timeout(15_000)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append("dialog"), dialog.dismiss()))
    page.on("request", lambda sent: sent.url.startswith(own) or trouble.append(sent.url))
    yield Tab(page, tmp_path, request.param == "chromium-phone")
    assert not trouble
    assert page.evaluate("document.documentElement.scrollWidth") <= SCREENS[screen]["width"]
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    page.close()


@pytest.fixture(scope="session")
def page_of():
    """The page of what a function returns, which is made once."""
    made = {}
    return lambda result: made.get(result) or made.setdefault(result, html(result()))
