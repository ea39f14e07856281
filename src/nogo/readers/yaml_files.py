"""Small YAML files from users, read safely."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml

from nogo import limits
from nogo.errors import InputError
from nogo.readers.text import read_text
from nogo.storage.files import PathLike

_MOST_ALIASES = 20
# YAML takes a no-break space for a letter. One is kept only within the words of a note.
_ODD = "[\u00a0\u2000-\u200a\u202f\u3000]"
_PASTED_SPACE = re.compile(rf"(?m)(?<!\w){_ODD}+|{_ODD}+(?=\s*([#:,\]}}]|$))")


@contextmanager
def valid_yaml(path: object, kind: type[Exception] = yaml.YAMLError) -> Iterator[None]:
    """Report a parser's errors, of this ``kind``, with their line."""
    try:
        yield
    except InputError:
        raise
    except (kind, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or "it cannot be read"
        raise InputError(f"{path}{where}: not valid YAML ({problem}). Correct it.") from None


def yaml_text(path: PathLike) -> str:
    """The text, if its size, nesting and aliases are within the limits."""
    text = read_text(path, limits.YAML_BYTES).expandtabs(2)
    text = _PASTED_SPACE.sub(lambda found: " " * len(found[0]), text)
    with valid_yaml(path):
        depth = aliases = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            limits.check(f"{path}, nesting", depth, limits.YAML_DEPTH, "Flatten it.")
            limits.check(f"{path}, aliases", aliases, _MOST_ALIASES, "Write the values out.")
    return text


def read_yaml(path: PathLike) -> dict[str, Any]:
    """A mapping."""
    with valid_yaml(path):
        data = yaml.safe_load(yaml_text(path))
    if not isinstance(data, dict):
        raise InputError(f"{path} is not a YAML file of 'key: value' lines. Give the .yaml file.")
    return data
