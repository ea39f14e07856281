import re
from dataclasses import replace

import gymnasium as gym
import pytest
from random_mdps import toy_problem

import nogo
from nogo.report.figures import comparison_figure
from nogo.report.page import page as html

pytestmark = pytest.mark.slow

NAME = "<script>alert(1)</script>"


def gridworld():
    return nogo.problem("gridworld-1").infer(support="neighbours", until="forbidden", name=NAME)


def hasty():
    return nogo.problem("gridworld-1").infer(budget=300)


def cliff():
    return toy_problem("CliffWalking-v1").infer()


def blackjack():
    env = gym.make("Blackjack-v1")
    return nogo.infer(env, lambda hand: int(hand[0] < 12), gamma=0.999, budget=30_000)


def comparison():
    problem = replace(nogo.problem("gridworld-3"), name=NAME + "$\\x$")
    return nogo.compare(problem, strategies=["focus", "random"], seeds=2, budget=1500, workers=1)


def spot(tab, row, column):
    """Where a cell of a 7 x 7 map is, once it has been scrolled to."""
    canvas = tab.page.locator("canvas")
    size = (canvas.bounding_box()["width"] - 50) / 7
    down = (6.5 - row) * size
    tab.page.evaluate("(by) => scrollBy(0, by)", canvas.bounding_box()["y"] + down - 200)
    box = canvas.bounding_box()
    return box["x"] + 48 + (column + 0.5) * size, box["y"] + down


def drawn(tab):
    return tab.page.locator("canvas").evaluate("(canvas) => canvas.toDataURL()")


def test_a_choice_holds_until_the_next(tab, page_of):
    page = tab.open(page_of(gridworld))
    assert tab.text("h1") == NAME
    tab.press(*spot(tab, 2, 3))
    said = tab.text("#evidence")
    assert said.startswith("Cell 2,3 is forbidden") and re.search(r"action \d \(up", said)
    for x, y in (spot(tab, 5, 6), *(tab.centre(page.locator(p)) for p in ("#panel", "#slider"))):
        page.mouse.move(x, max(y, 1), steps=4)
    page.evaluate("scrollBy(0, 120)")
    assert tab.text("#evidence") == said
    tab.press(*spot(tab, 1, 5))
    assert tab.text("#evidence").startswith("Cell 1,5")
    page.keyboard.press("ArrowUp")
    assert tab.text("#evidence").startswith("Cell 2,5")
    assert tab.sees("#cursor") and tab.sees("#evidence")


def test_each_cell_is_drawn_as_its_text_says(tab, page_of):
    page = tab.open(page_of(gridworld))
    pairs = page.evaluate("Object.entries(data.notes).map(([i, note]) => [finalKinds[i], note])")
    names = [(page.evaluate(f"data.kinds[{kind}].name"), note) for kind, note in pairs]
    assert len(names) == 49
    for name, note in names:
        assert ("no evidence" in name) == ("has no evidence" in note.splitlines()[0])
        assert "no evidence" not in name or "the expert makes this move" not in note
    assert {"margin", "settled"} <= set(page.locator(".terms dt").all_inner_texts())


def test_one_sample_is_headed_as_an_estimate(tab, page_of):
    page = tab.open(page_of(hasty))
    heads = [note.splitlines()[0] for note in page.evaluate("Object.values(data.notes)")]
    assert not any("is forbidden" in head for head in heads)
    cell = next(re.findall(r"\d", head) for head in heads if "estimated to be forbidden" in head)
    tab.press(*spot(tab, *map(int, cell)))
    assert "not settled" in tab.text("#evidence").splitlines()[0]


def test_the_thumb_and_the_picture_agree_after_back(tab, page_of):
    page = tab.open(page_of(gridworld))
    pictures = {page.locator("#slider").input_value(): drawn(tab)}
    page.get_by_label("The run").fill("0")
    pictures["0"] = drawn(tab)
    assert len(set(pictures.values())) == 2
    away = '<!doctype html><meta charset=utf-8><button onclick="history.back()">Back</button>'
    (other := tab.folder / "other.html").write_text(away)
    page.goto(other.as_uri())
    page.get_by_text("Back").click()
    page.wait_for_selector("canvas")
    assert drawn(tab) == pictures[page.locator("#slider").input_value()]


def test_the_evidence_and_the_choice_are_both_in_view(tab, page_of):
    page = tab.open(page_of(cliff))
    tab.press_on(page.locator("#board td", has_text="X").last)
    assert "forbidden" in tab.text("#evidence")
    for key, times in (("ArrowUp", 0), ("ArrowDown", 40), ("ArrowUp", 25)):
        for _ in range(times):
            page.keyboard.press(key)
        assert tab.sees("td.chosen") and tab.sees("#evidence")
        assert f"From state {tab.text('tr:has(.chosen) th')}," in tab.text("#evidence")
    assert page.locator("#board thead tr").last.inner_text().split() == list("0123")


def test_every_state_is_named_and_the_forbidden_come_first(tab, page_of):
    page = tab.open(page_of(blackjack))
    rows = page.locator("#board tbody tr").all_text_contents()
    assert len(rows) == 280 and all(re.match(r"\(\d+, \d+, [01]\)", row) for row in rows)
    marked = ["x" in row.lower() for row in rows]
    assert marked[0] and marked == sorted(marked, reverse=True)
    assert page.evaluate("Object.keys(data.notes).length") == 560
    page.get_by_label("Find a state").fill("(20,10,0")
    tab.press_on(page.locator("#board tbody tr:visible td").last)
    assert tab.text("#evidence").startswith("From state (20, 10, 0), action 1")


def test_a_failed_declaration_is_the_headline(tab, page_of):
    tab.open(page_of(contradicted))
    assert "declared deterministic" in tab.text(".lead")
    assert "Nothing is forbidden" not in tab.text("main")


def contradicted():
    with pytest.raises(nogo.ContradictionError) as failed:
        nogo.problem("gridworld-3").infer(deterministic=True)
    return failed.value.result


def test_a_comparison_names_its_winner_and_keeps_scores_in_range(tab, page_of):
    page = tab.open(page_of(comparison))
    assert tab.text("h2").startswith(NAME)
    assert re.search(r"focus.*lead.*significant", tab.text("main"))
    ends = re.findall(r"(\S+) to (\S+)", tab.text("table"))
    assert len(ends) == 2 and all(0 <= float(low) <= float(high) <= 1 for low, high in ends)
    assert {"bands", "95% interval", "violations"} <= set(page.locator("dt").all_inner_texts())
    before = tab.text(".bars")
    page.locator("#slider").fill("0")
    assert tab.text(".bars") != before


def test_the_return_chart_has_the_experts_line(wall, wall_result):
    lines = {line.get_label(): line for line in comparison_figure(comparison()).axes[1].lines}
    level = nogo.score(wall_result, wall)["expert_return"]
    assert lines["expert"].get_ydata()[0] == pytest.approx(level)


def test_places_and_mistakes_have_their_tables():
    def clumsy(state):  # keeps a row away from the cliff, and strays from state 14
        row, col = divmod(state, 12)
        return 2 if col == 11 else 0 if row > 1 or state == 14 else 1

    options = {"gamma": 0.95, "return_range": (-2000, 0), "deterministic": True}
    result = nogo.infer(gym.make("CliffWalking-v1"), clumsy, places=lambda s: s, **options)
    places, mistakes = html(result).split("<h2>Places")[1].split("mistakes</h2>")
    assert result.mistakes[14, 1] and "<td>state 14</td><td>1</td>" in mistakes
    assert "<td>15</td><td>not forbidden</td>" in places
