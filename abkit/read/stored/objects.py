"""S3 and stores like it, through fsspec. Credentials and the endpoint come from the usual AWS settings."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from abkit.errors import InputError
from abkit.read.places import Place
from abkit.read.stored.access import Store
from abkit.read.stored.base import Copy, Part, talking_to

FIX = "Check the address, AWS_ENDPOINT_URL and the AWS credentials."
# How much larger a CSV is than the same rows in a packed file.
PACKING = 6


@dataclass(frozen=True)
class StoredObject(Place):
    """`key` begins with the bucket."""

    store: Store
    key: str
    length: int = 0
    version: str = ""

    @property
    def label(self) -> str:
        return f"s3://{self.key}"

    @property
    def steps(self) -> tuple[str, ...]:
        return ("s3:", *self.key.split("/"))

    @property
    def is_folder(self) -> bool:
        return False

    @property
    def size(self) -> int:
        return self.length

    @property
    def to_fetch(self) -> Part:
        is_plain = self.key.lower().endswith((".csv", ".tsv", ".jsonl", ".json"))
        return Part(self.label, self.length * (1 if is_plain else PACKING), self.version, self.save)

    def inside(self) -> list[Place]:
        return []

    def files_in(self, folder: str) -> list[Place]:
        return []

    def above(self) -> list[Place]:
        steps = self.key.split("/")
        return [_Folder(self.store, "/".join(steps[:depth])) for depth in range(len(steps) - 1, 0, -1)]

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with self.store.files.open(self.key, "rb", block_size=2**23, cache_type="none") as source:
            # The library asks for each block only if the object still has this version.
            if _version(source.details) != self.version:
                raise InputError(
                    f"{self.label}: changed while it was read. Run abkit again once the export has finished."
                )
            yield source

    def reading(self) -> AbstractContextManager[None]:
        return talking_to(self.label, FIX)

    def save(self, stem: Path) -> Copy:
        path = stem.with_name(f"{stem.name}-{self.name[-100:]}")
        with self.reading(), self.open() as source, path.open("wb") as copy:
            shutil.copyfileobj(source, copy, 2**23)
        return Copy(path)


@dataclass(frozen=True)
class _Folder(StoredObject):
    """`listed` has all the objects below it, unless it lies above the address that was given."""

    listed: tuple[StoredObject, ...] | None = None

    @property
    def is_folder(self) -> bool:
        return True

    @cached_property
    def _by_name(self) -> dict[str, Place]:
        files: list[StoredObject] = []
        below: dict[str, list[StoredObject]] = defaultdict(list)
        for stored in self.listed or ():
            name, is_deeper, _ = stored.key[len(self.key) + 1 :].partition("/")
            (below[name] if is_deeper else files).append(stored)
        folders = {f"{name}/": _Folder(self.store, f"{self.key}/{name}", listed=(*own,)) for name, own in below.items()}
        return {**{stored.name: stored for stored in files}, **folders}

    def inside(self) -> list[Place]:
        return [self._by_name[name] for name in sorted(self._by_name)]

    def files_in(self, folder: str) -> list[Place]:
        if self.listed is not None:
            inner = self._by_name.get(f"{folder}/")
            return inner.inside() if inner else []
        with self.reading():
            try:
                return [*_objects(self.store, self.store.files.ls(f"{self.key}/{folder}/", detail=True))]
            except (FileNotFoundError, PermissionError):
                # Rights are often to one prefix alone.
                return []


def _version(details: dict[str, Any]) -> str:
    return f"{details.get('ETag')} {details['size']}"


def _objects(store: Store, listed: list[dict[str, Any]]) -> list[StoredObject]:
    files = [details for details in listed if details["type"] == "file" and not details["name"].endswith("/")]
    return [StoredObject(store, details["name"], details["size"], _version(details)) for details in files]


def in_store(url: str, wait: float) -> Place:
    """The object at an address, or the folder of all those below it."""
    root = url.partition("://")[2].rstrip("/")
    with talking_to(url, FIX):
        store = Store.at(url, wait)
        objects = _objects(store, [*store.files.find(root, detail=True).values()])
    if not objects:
        raise InputError(f"{url}: no such object or folder. {FIX}")
    below = tuple(stored for stored in objects if stored.key != root)
    return _Folder(store, root, listed=below) if below else objects[0]
