import doctest
import importlib
import inspect
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import nogo

HOME = Path(nogo.__file__).parent
MODULES = [
    ".".join(file.relative_to(HOME.parent).with_suffix("").parts)
    for file in sorted(HOME.rglob("*.py"))
    if ">>>" in file.read_text("utf-8")
]


SLOW = ("nogo.continuous.infer", "nogo.continuous.learn", "nogo.traffic.find")
SLOW += ("nogo.continuous.result", "nogo.traffic.result")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in MODULES]
)
def test_the_examples_in_docstrings_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"nogo": nogo, "gym": gym, "np": np}
    failed, tried = doctest.testmod(importlib.import_module(name), extraglobs=names)
    assert tried and not failed


@pytest.mark.parametrize("name", [n for n in nogo.__all__ if inspect.isfunction(getattr(nogo, n))])
def test_each_public_function_is_documented_in_full(name):
    text = inspect.getdoc(getattr(nogo, name))
    assert all(part in text for part in ("Args:", "Returns:", "Raises:", ">>>"))
    assert all(f"{one}:" in text for one in inspect.signature(getattr(nogo, name)).parameters)
