"""What every kind of result does alike: `save` and `load`."""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, Self

from nogo.errors import InputError
from nogo.storage.files import PENDING, PathLike, rewrite, scratch_folder, sync
from nogo.storage.folder import read_folder, reporting_damage, write_folder
from nogo.storage.lock import lock_folder
from nogo.storage.manifest import Manifest, finish_save, index_field
from nogo.storage.records import Arrays, Data, deserialise, serialise

Files = dict[str, Callable[[Path], object]]


class StoredResult:
    """A kind of result. It says what it is made of, and the folder is the same for all."""

    _KIND: ClassVar[str]

    def _serialise(self) -> tuple[Data, Arrays]:
        """Return the result as JSON data and arrays."""
        return serialise(self)

    @classmethod
    def _deserialise(cls, data: Data, arrays: Arrays) -> Self:
        """Reverse `_serialise`."""
        return deserialise(cls, data, arrays)

    def _files(self, home: Path) -> Files:
        """What writes each further file for the user, which will lie in ``home``."""
        return {}

    def _users_files(self, home: Path) -> Files:
        """Return writers for the files that the user edits, which keep what is there."""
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
        with lock_folder(home := Path(path), force=force), scratch_folder(home) as scratch:
            finish_save(home)
            owned, users = Manifest(home), self._users_files(home)
            for name, write in (self._files(home) | users).items():
                write(scratch / name)
            beside = {file.name: file for file in scratch.iterdir() if file.name not in users}
            arrays = write_folder(scratch, self._KIND, *self._serialise())
            owned.check([*beside, arrays])
            same = all(index_field(home, k) == index_field(scratch, k) for k in ("arrays", "data"))
            for file in scratch.iterdir():
                sync(file)
            owned.record(beside)
            if not (same or self._is_checkpoint):
                owned.remove_stale(keep=beside)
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
        with reporting_damage(path):
            return cls._deserialise(data, arrays)
