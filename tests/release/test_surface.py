"""Every release's surface is pinned under pins/, and must stay part of today's."""

import json
from pathlib import Path

import pytest
from release.surface import PARTS

PINS = [json.loads(file.read_text()) for file in (Path(__file__).parent / "pins").iterdir()]


def calls_still_work(old, new):
    needed = {argument for argument in old if len(argument.split()) == 2}
    new = [bare if (bare := " ".join(a.split()[:2])) in needed else a for a in new]  # now optional
    placed = [argument for argument in old if "POSITIONAL" in argument]
    added = [a.split() for a in new if a not in old]
    optional = all(len(words) > 2 or words[1].startswith("VAR_") for words in added)
    return new[: len(placed)] == placed and set(old) <= set(new) and optional


def breaks(old, new, place=""):
    if isinstance(old, dict):
        for key, value in old.items():
            if isinstance(new, dict) and key in new:
                yield from breaks(value, new[key], f"{place}/{key}")
            else:
                yield f"{place}/{key} is gone"
    elif not (calls_still_work(old, new) if isinstance(old, list) else old in (None, new)):
        yield f"{place} was {old} and is {new}"


@pytest.mark.parametrize("part", PARTS)
def test_what_was_released_is_still_there(part):
    today = PARTS[part]()
    assert PINS and [fault for pin in PINS for fault in breaks(pin[part], today)] == []


@pytest.mark.parametrize(
    ("new", "faults"),
    [
        ({"f": ["a POSITIONAL_OR_KEYWORD", "b KEYWORD_ONLY 1", "c KEYWORD_ONLY 2"], "g": 1}, 0),
        ({"f": ["a POSITIONAL_OR_KEYWORD", "b KEYWORD_ONLY 1", "c KEYWORD_ONLY"]}, 1),
        ({"f": ["a POSITIONAL_OR_KEYWORD", "b KEYWORD_ONLY 2"]}, 1),
        ({"f": ["c POSITIONAL_OR_KEYWORD 0", "a POSITIONAL_OR_KEYWORD", "b KEYWORD_ONLY 1"]}, 1),
        ({}, 1),
    ],
)
def test_a_break_is_told_from_an_addition(new, faults):
    assert len(list(breaks({"f": ["a POSITIONAL_OR_KEYWORD", "b KEYWORD_ONLY 1"]}, new))) == faults
