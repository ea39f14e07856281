"""Small YAML files from users, read safely."""

from typing import Any

import yaml

from nogo import limits
from nogo.errors import InputError
from nogo.readers.text import read_text
from nogo.storage.files import PathLike

_MOST_ALIASES = 20


def read_yaml(path: PathLike) -> dict[str, Any]:
    """A mapping. Size, nesting and aliases are limited before anything is built."""
    text = read_text(path, limits.YAML_BYTES).expandtabs(2)
    try:
        depth = aliases = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            limits.check(f"{path}, nesting", depth, limits.YAML_DEPTH, "Flatten it.")
            limits.check(f"{path}, aliases", aliases, _MOST_ALIASES, "Write the values out.")
        data = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or "it cannot be read"
        raise InputError(f"{path}{where}: not valid YAML ({problem}). Correct it.") from None
    if not isinstance(data, dict):
        raise InputError(f"{path} is not a YAML file of 'key: value' lines. Give the .yaml file.")
    return data
