"""Write docs/api.md from the docstrings: python scripts/api_page.py."""

import inspect
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path

import griffe

import nogo

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "api.md"
_WIDTH = 88  # of a signature, beyond which it has a line for each argument
_HEAD = """# API reference

Every name in `nogo.__all__`. The page is made from the docstrings by `python scripts/api_page.py`.
The [glossary](glossary.md) explains the terms. `Floats`, `Ints`, `Bools` and `Array` are NumPy
arrays; S is the number of states, and A of actions. The examples assume `import nogo`,
`import numpy as np` and `import gymnasium as gym`, and the name that they are about."""
_INTERNAL = "of", "aims"  # there for nogo's own modules
_TABLES = {"parameters": "argument", "attributes": "attribute", "raises": "raises"}


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def _described(item: griffe.Object) -> Iterator[str]:
    """A docstring as paragraphs, tables and examples."""
    for section in (
        item.docstring.parse(
            "google", warnings=False, returns_named_value=False, returns_multiple_items=False
        )
        if item.docstring
        else ()
    ):
        if title := _TABLES.get(section.kind.value):
            rows = (
                f"| `{getattr(row, 'name', None) or row.annotation}` | {_cell(row.description)} |"
                for row in section.value
            )
            yield "\n".join([f"| {title} | meaning |", "| --- | --- |", *rows])
        elif section.kind.value == "returns":
            yield f"Returns: {_cell(' '.join(row.description for row in section.value))}"
        elif section.kind.value == "text":
            for part in section.value.split("\n\n"):
                yield f"```pycon\n{part}\n```" if part.startswith(">>>") else part
        else:
            raise ValueError(f"{item.path}: a {section.kind.value} section has no place here.")


def _default(one: griffe.Parameter, function: griffe.Function) -> str:
    """With the values of constants, whose names a reader cannot look up."""
    if re.search(r"\b[A-Z_]{3,}\b", str(one.default)):
        return repr(
            inspect.signature(pkgutil.resolve_name(function.path)).parameters[one.name].default
        )
    return str(one.default)


def _signature(name: str, function: griffe.Function) -> str:
    words = []
    for one in function.parameters:
        if one.kind is griffe.ParameterKind.keyword_only and "*" not in (w[0] for w in words):
            words.append("*")
        stars = {"variadic positional": "*", "variadic keyword": "**"}.get(one.kind.value, "")
        kind = f": {one.annotation}" if one.annotation else ""
        default = "" if one.default is None or stars else f" = {_default(one, function)}"
        words += [] if one.name in ("self", "cls") else [f"{stars}{one.name}{kind}{default}"]
    returns = "" if function.name == "__init__" else f" -> {function.returns}"
    line = f"{name}({', '.join(words)}){returns}"
    if len(line) > _WIDTH:
        line = "\n".join([f"{name}(", *(f"    {word}," for word in words), f"){returns}"])
    return f"```text\n{line}\n```"


def _members(owner: griffe.Object) -> Iterator[str]:
    """The documented properties as a table, and then the methods."""
    members = {
        name: member.final_target if member.is_alias else member
        for name, member in owner.all_members.items()
        if not name.startswith("_")
        and name not in _INTERNAL
        and (member.inherited or not member.is_alias)
    }
    members = {name: member for name, member in members.items() if member.docstring}
    if owner.name == "Knowledge":  # only what the page on strategies promises
        promised = (PAGE.parent / "strategies.md").read_text("utf-8")
        members = {name: member for name, member in members.items() if f"`{name}`" in promised}
    rows = [
        f"| `{name}` | {_cell(member.docstring.value)} |"
        for name, member in members.items()
        if member.is_attribute
    ]
    if rows:
        yield "\n".join(["| property | meaning |", "| --- | --- |", *rows])
    for name, member in members.items():
        if member.is_function:
            yield from (f"### `{owner.name}.{name}`", _signature(name, member))
            yield from _described(member)


def _entry(name: str, item: griffe.Object) -> Iterator[str]:
    yield f"## `nogo.{name}`"
    function = item if item.is_function else item.all_members.get("__init__")
    # A result is made by nogo, so its constructor is of no use to a reader.
    if function is not None and not {"save", "with_counts"} & set(item.all_members):
        yield _signature(name, function)
    yield from _described(item)
    for base in item.mro() if item.is_class else ():
        yield from (part for part in _described(base) if part.startswith("| attribute"))
    yield from () if item.is_function else _members(item)


def text() -> str:
    """The page."""
    package = griffe.load("nogo", search_paths=[ROOT / "src"])
    parts = [_HEAD]
    for name in sorted(nogo.__all__, key=lambda name: (name[0].isupper(), name)):
        value = getattr(nogo, name)
        path = f"{value.__module__}.{value.__name__}" if callable(value) else value.__name__
        parts += _entry(name, package[path.removeprefix("nogo.")])
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text(), "utf-8")
