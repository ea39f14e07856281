"""What every kind of result does alike: `save` and `load`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self

from nogo.errors import InputError
from nogo.storage.files import PENDING, PathLike, rewrite, scratch_folder, sync
from nogo.storage.folder import Arrays, read_folder, reading, write_folder
from nogo.storage.lock import claimed
from nogo.storage.manifest import Owned, finish_save, index_field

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

    def _users_files(self, home: Path) -> Files:
        """Likewise for files that are the user's to edit, whose writers keep what is there."""
        return {}

    @property
    def _is_checkpoint(self) -> bool:
        """Whether another save will soon follow, so that a report on this one may stay."""
        return False

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write a folder that `nogo.load` opens. One that holds files needs ``force``.

        Either all of its files arrive or none. Only files that nogo wrote are ever replaced, and
        the pictures and the report of an earlier result are removed.
        """
        with claimed(home := Path(path), force=force), scratch_folder(home) as scratch:
            finish_save(home)
            owned, users = Owned(home), self._users_files(home)
            for name, write in (self._files(home) | users).items():
                write(scratch / name)
            beside = {file.name: file for file in scratch.iterdir() if file.name not in users}
            arrays = write_folder(scratch, self._KIND, *self._stored())
            owned.check([*beside, arrays])
            same = all(index_field(home, k) == index_field(scratch, k) for k in ("arrays", "data"))
            for file in scratch.iterdir():
                sync(file)
            owned.enter(beside)
            if not (same or self._is_checkpoint):
                owned.sweep(keep=beside)
            for name in users:
                rewrite(home / name, (scratch / name).read_bytes())
                (scratch / name).unlink()
            scratch.rename(home / PENDING)
            try:
                finish_save(home)
            except KeyboardInterrupt:
                finish_save(home)
                raise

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
