import re
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from random_mdps import toy_problem
from trained import Task, q_learner

import nogo
from nogo.report.figures import comparison_figure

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
    assert re.findall(r"\d", page.locator("#board thead tr").last.inner_text()) == list("0123")


def test_every_state_is_named_and_the_forbidden_come_first(tab, page_of):
    page = tab.open(page_of(blackjack))
    rows = page.locator("#board tbody tr").all_text_contents()
    assert len(rows) == 280 and all(
        re.match(r"\(sum \d+, dealer's card \d+, usable ace [01]\)", row) for row in rows
    )
    marked = [bool(re.search(r"\).*[xu]", row.lower())) for row in rows]
    assert marked[0] and marked == sorted(marked, reverse=True)
    assert page.evaluate("Object.keys(data.notes).length") == 560
    page.get_by_label("Find a state").fill("sum 20,dealer's card 10,usable ace 0")
    tab.press_on(page.locator("#board tbody tr:visible td").last)
    assert tab.text("#evidence").startswith(
        "From state (sum 20, dealer's card 10, usable ace 0), action 1"
    )


def test_a_failed_declaration_is_the_headline(tab, page_of):
    tab.open(page_of(contradicted))
    assert "declared deterministic" in tab.text(".lead")
    assert "Nothing is forbidden" not in tab.text("main")


def contradicted():
    with pytest.raises(nogo.ContradictionError) as failed:
        nogo.problem("gridworld-3").infer(deterministic=True)
    return failed.value.result


def test_a_comparison_names_no_winner_by_chance_and_keeps_scores_in_range(tab, page_of):
    page = tab.open(page_of(comparison))
    assert tab.text("h2").startswith(NAME)
    assert re.search("there is no winner: focus's lead.*not significant", tab.text(".lead"))
    assert not re.search(r"mean(?! over the seeds)", tab.text("main"))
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


TAXI = Task("Taxi", ((2, 3),))


def taxi():
    return TAXI.infer(q_learner(TAXI, 0, 3_000))


def placed():
    return TAXI.infer(q_learner(TAXI, 0, 3_000), places=TAXI.place)


def learned():
    model = nogo.MDP.from_gymnasium(gym.make("CliffWalking-v1"), gamma=0.95)
    return nogo.learn(model, [([36, 24, *range(12, 24), 35, 47], [0, 0, *[1] * 11, 2, 2])] * 20)


def letters(page):
    """Each row of the table of moves: its state's number, and its letters."""
    rows = page.evaluate(
        "[...byId('board').tBodies[0].rows].map((row) => [...row.cells].map((c) => c.textContent))"
    )
    return {int(name.split()[0]): own for name, *own in rows}


def test_a_page_opens_with_the_rules_how_sure_they_are_and_what_is_unexplained(tab, page_of):
    page = tab.open(page_of(taxi))
    assert tab.sees(".lead") and tab.text(".lead").startswith("Rule: Never enter cell (2, 3).")
    assert re.search("90% confidence.*an estimate.*Unexplained: 14", tab.text("#answer"), re.S)
    page.get_by_label("Find a state").fill("cell (1, 3), passenger 3")
    assert tab.text("#matches") == "3 of 400 rows match."
    tab.press_on(page.locator("#board tbody tr:visible td").first)
    assert "That gain is exact" in tab.text("#evidence") and "between" not in tab.text("#evidence")
    page.get_by_label("Find a state").fill("harbour")
    assert tab.text("#matches").startswith("No state matches “harbour”")
    settings = tab.text("#settings")
    assert re.search(r"Declared range of returns\s+-200 to 20", settings)
    assert not re.search("_|True|False|None", settings)


def test_places_are_explained_first_and_all_their_banned_moves_show(tab, page_of):
    page, result = tab.open(page_of(placed)), placed()
    assert "place" in page.locator(".terms dt").all_inner_texts() and tab.text("h2") == "Places"
    assert "place (2, 3)" in tab.text(".records td")
    shown = letters(page)
    banned = [shown[s][a] for s, a in np.argwhere(TAXI.tables[-1] & result.viable)]
    assert len(banned) == 64 and set(banned) == {"X", "b"}
    for state, missed in np.argwhere(result.mistakes):
        assert shown[state][missed] == "+" and shown[state][result.safe_policy(state)] == "m"
    tab.press_on(page.locator("#board td", has_text="m").first)
    assert "It is the expert's mistake: action 2 (east) would earn more" in tab.text("#evidence")


def test_a_learned_state_has_its_row_and_evidence_and_the_key_has_each_letter(tab, page_of):
    page = tab.open(page_of(learned))
    assert tab.text(".lead") == "Rule: Never enter cell (2, 1)."
    for letter in "Fx":
        tab.press_on(page.locator("#board td", has_text=letter).first)
        assert "State 25 (cell (2, 1)): 20 episodes" in tab.text("#evidence")
    used = {letter for row in letters(page).values() for letter in row}
    assert "~" in used and used == set(page.locator(".key span").all_text_contents())


def test_the_projection_is_a_range_that_holds(tab, page_of):
    tab.open(page_of(unfinished))
    ends = re.search(r"take (\S+) to (\S+) more steps", tab.text("#answer")).groups()
    low, high = (int(end.replace(",", "")) for end in ends)
    assert low < nogo.problem("gridworld-1").infer().steps - 600 < high


def unfinished():
    return nogo.problem("gridworld-1").infer(budget=600)


def test_the_evidence_hides_no_part_of_the_map(tab, page_of):
    page = tab.open(page_of(gridworld))
    tab.press(*spot(tab, 6, 3))
    board, panel = (page.locator(part).bounding_box() for part in ("canvas", "#panel"))
    assert board["y"] >= 0 and tab.sees("#evidence")
    assert (
        panel["y"] >= board["y"] + board["height"] - 1 or panel["x"] >= board["x"] + board["width"]
    )


@pytest.mark.parametrize("result", [placed, comparison])
def test_no_table_cuts_a_figure_off(tab, page_of, result):
    page = tab.open(page_of(result))
    frames = page.locator(".scroll").evaluate_all(
        "(all) => all.map((f) => f.scrollWidth - f.clientWidth)"
    )
    assert frames and max(frames) <= 0
