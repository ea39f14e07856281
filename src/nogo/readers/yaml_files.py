"""Small YAML files from users, read safely."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from nogo import limits
from nogo.errors import InputError
from nogo.readers.text import read_text
from nogo.storage.files import PathLike

_MOST_ALIASES = 20
# YAML takes a no-break space for a letter. One is kept only within the words of a note.
_ODD = "[\u00a0\u2000-\u200a\u202f\u3000]"
_PASTED_SPACE = re.compile(rf"(?m)(?<!\w){_ODD}+|{_ODD}+(?=\s*([#:,\]}}]|$))")


def to_yaml(data: Any, *, flow: bool | None = False) -> str:
    """Return YAML text with any comments. With ``flow`` None, a list of numbers has one line."""
    yaml = YAML()
    yaml.default_flow_style, yaml.width = flow, sys.maxsize  # so that no line is folded
    yaml.dump(data, text := io.StringIO())
    return text.getvalue()


@contextmanager
def reporting_yaml_errors(path: object) -> Iterator[None]:
    """Report a parser's errors with their line."""
    try:
        yield
    except InputError:
        raise
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or "it cannot be read"
        raise InputError(f"{path}{where}: not valid YAML ({problem}). Correct it.") from None


def yaml_text(path: PathLike) -> str:
    """The text, if its size, nesting and aliases are within the limits."""
    text = read_text(path, limits.YAML_BYTES).expandtabs(2)
    text = _PASTED_SPACE.sub(lambda found: " " * len(found[0]), text)
    with reporting_yaml_errors(path):
        depth = aliases = 0
        for event in YAML(typ="safe", pure=True).parse(text):
            depth += isinstance(event, events.CollectionStartEvent)
            depth -= isinstance(event, events.CollectionEndEvent)
            aliases += isinstance(event, events.AliasEvent)
            limits.check(f"{path}, nesting", depth, limits.YAML_DEPTH, "Flatten it.")
            limits.check(f"{path}, aliases", aliases, _MOST_ALIASES, "Write the values out.")
    return text


def read_yaml(path: PathLike) -> dict[str, Any]:
    """A mapping."""
    with reporting_yaml_errors(path):
        data = YAML(typ="safe", pure=True).load(yaml_text(path))
    if not isinstance(data, dict):
        raise InputError(f"{path} is not a YAML file of 'key: value' lines. Give the .yaml file.")
    return data
