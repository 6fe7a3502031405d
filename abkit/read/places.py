"""A file or a folder, on disk or in an object store. The rules for finding logs know no more of it than this."""

import os
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from abkit.errors import InputError
from abkit.read.formats import reading
from abkit.read.stored.base import Part


class Place(ABC):
    @property
    @abstractmethod
    def label(self) -> str:
        """As the user would write it."""

    @property
    @abstractmethod
    def steps(self) -> tuple[str, ...]:
        """The parts of its whole path, with any links followed."""

    @property
    @abstractmethod
    def is_folder(self) -> bool: ...

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    def name(self) -> str:
        return self.label.rstrip("/").rpartition("/")[2]

    @property
    def on_disk(self) -> Path | None:
        return None

    @property
    def to_fetch(self) -> Part | None:
        return None

    @abstractmethod
    def inside(self) -> list["Place"]:
        """A folder's files and folders, by name."""

    @abstractmethod
    def files_in(self, folder: str) -> list["Place"]:
        """Those in its folder of that name, if it has one and it may be opened."""

    @abstractmethod
    def above(self) -> list["Place"]:
        """The folders that hold it, nearest first."""

    @abstractmethod
    def open(self) -> AbstractContextManager[BinaryIO]: ...

    @abstractmethod
    def reading(self) -> AbstractContextManager[None]:
        """Turns a failure to read it into a message."""

    def read(self, size: int = -1) -> bytes:
        with self.reading(), self.open() as file:
            return file.read(size)


@dataclass(frozen=True)
class OnDisk(Place):
    path: Path

    def __reduce__(self) -> tuple[object, ...]:
        """Another process may work in another folder."""
        return OnDisk, (self.path.absolute(),)

    @property
    def label(self) -> str:
        return str(self.path)

    @cached_property
    def steps(self) -> tuple[str, ...]:
        return self.path.resolve().parts

    @cached_property
    def is_folder(self) -> bool:
        return os.path.isdir(self.path)

    @property
    def size(self) -> int:
        with self.reading():
            return self.path.stat().st_size

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def on_disk(self) -> Path:
        return self.path

    def inside(self) -> list[Place]:
        try:
            return [OnDisk(self.path / name) for name in sorted(os.listdir(self.path))]
        except OSError as error:
            raise InputError(f"{self.path}: cannot read ({error.strerror}). Check the folder's permissions.") from None

    def files_in(self, folder: str) -> list[Place]:
        """`metadata` is a common name, so a closed folder of that name shows nothing."""
        inner = OnDisk(self.path / folder)
        is_closed = folder == "metadata" and not os.access(inner.path, os.R_OK)
        return inner.inside() if inner.is_folder and not is_closed else []

    def above(self) -> list[Place]:
        return [OnDisk(folder) for folder in self.path.resolve().parents]

    def open(self) -> BinaryIO:
        return self.path.open("rb")

    def reading(self) -> AbstractContextManager[None]:
        return reading([self.label])
