"""What every kind of result does alike: `save` and `load`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, ClassVar, Self

from nogo.errors import InputError
from nogo.storage.files import PathLike, refuse_taken, staging
from nogo.storage.folder import Arrays, read_folder, reading, tidy, write_folder

Data = dict[str, Any]
Files = dict[str, Callable[[Path], object]]


def named(item: object, names: str) -> Data:
    """These attributes. Stored keys are spelled out, so that no rename can change the format."""
    return {name: getattr(item, name) for name in names.split()}


def picked(data: Data, names: str, prefix: str = "") -> Data:
    """The reverse of `named`: these entries, as arguments."""
    return {name: data[prefix + name] for name in names.split()}


class Stored(ABC):
    """A kind of result. It says what it is made of, and the folder is the same for all."""

    _KIND: ClassVar[str]

    @abstractmethod
    def _stored(self) -> tuple[Data, Arrays]:
        """JSON data and arrays."""

    @classmethod
    @abstractmethod
    def _restored(cls, data: Data, arrays: Arrays) -> Self:
        """The reverse of `_stored`."""

    def _files(self, home: Path) -> Files:
        """What writes each further file for the user, which will lie in ``home``."""
        return {}

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write a folder that `nogo.load` opens. One that holds files needs ``force``.

        Either all of its files arrive or none.
        """
        if not force:
            refuse_taken(path)
        files = self._files(home := Path(path))
        with staging(home) if files else nullcontext(home) as folder:
            for name, write in files.items():
                write(folder / name)
            write_folder(folder, self._KIND, *self._stored())
        tidy(home)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """The result in a folder, which must be of this kind. `nogo.load` opens any."""
        kind, data, arrays = read_folder(path)
        if kind != cls._KIND:
            raise InputError(
                f"{path} holds a {kind} result, and this needs a {cls._KIND}. Choose another "
                "folder; nogo report opens any."
            )
        with reading(path):
            return cls._restored(data, arrays)
