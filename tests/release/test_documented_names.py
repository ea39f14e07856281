"""The names, arguments and flags that the released docs show still exist.

documented_names.txt has a line for each. An argument that ends in = is given by keyword.
"""

import inspect
import pkgutil
from pathlib import Path

import pytest
import typer

from nogo.cli.main import app

LINES = (Path(__file__).parent / "documented_names.txt").read_text().splitlines()


@pytest.mark.parametrize("line", LINES, ids=lambda line: line.partition("(")[0].partition(":")[0])
def test_it_still_exists(line):
    name, _, members = line.partition(": ")
    if line.startswith("nogo "):
        command = typer.main.get_command(app).commands[name.rstrip(":").split()[1]]
        assert set(members.split()) <= {flag for one in command.params for flag in one.opts}
        return
    name, is_call, arguments = name.rstrip(")").partition("(")
    item = pkgutil.resolve_name(name.replace(".", ":", 1))
    if members:
        made = inspect.getsource(item.__init__) if not hasattr(item, "__dataclass_fields__") else ""
        own = {*dir(item), *vars(item), *getattr(item, "__dataclass_fields__", ())}
        assert all(one in own or f"self.{one}" in made for one in members.split())
    if is_call:
        signature = inspect.signature(item)
        placed = [one for one in arguments.split() if not one.endswith("=")]
        placed = ["self"] * ("self" in signature.parameters) + placed
        assert list(signature.parameters)[: len(placed)] == placed
        signature.bind(*placed, **{one[:-1]: None for one in arguments.split() if one[-1] == "="})
