"""Find what a ``module:name`` on the command line refers to."""

import importlib
import re
import sys
from operator import attrgetter
from pathlib import Path
from typing import Any

from nogo.errors import InputError

_REFERENCE = re.compile(r"(?P<module>.+\.py|[\w.]+):(?P<name>[A-Za-z_][\w.]*)")


def is_reference(text: object) -> bool:
    """Whether ``text`` has the form ``module:name`` or ``file.py:name``."""
    return isinstance(text, str) and _REFERENCE.fullmatch(text) is not None


def import_object(text: str, home: str = ".") -> Any:
    """Import it, looking in the folder ``home`` too."""
    module, _, name = text.rpartition(":")
    folder = Path(home).resolve()
    if module.endswith(".py"):
        folder, module = (folder / module).parent, Path(module).stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        found = importlib.import_module(module)  # resolve_name would refuse my-env.py
    except (ImportError, SyntaxError) as error:
        raise InputError(
            f"{text}: cannot import {module} ({error}). Run from its folder, or install it."
        ) from None
    try:
        return attrgetter(name)(found)
    except AttributeError:
        raise InputError(f"{text}: {module} has no {name}. Check the name.") from None


def resolve(item: Any, home: str = ".") -> Any:
    """Import the object if ``item`` is a reference to one, and otherwise return ``item``."""
    return import_object(item, home) if is_reference(item) else item
