import doctest
import importlib
from pathlib import Path

import pytest

import nogo

HOME = Path(nogo.__file__).parent
MODULES = [
    ".".join(file.relative_to(HOME.parent).with_suffix("").parts)
    for file in sorted(HOME.rglob("*.py"))
    if ">>>" in file.read_text("utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_in_docstrings_run(name):
    failed, tried = doctest.testmod(importlib.import_module(name))
    assert tried and not failed
