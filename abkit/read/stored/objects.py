"""S3 and stores like it, through fsspec. Credentials and the endpoint come from the usual AWS settings."""

import shutil
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from abkit.errors import InputError
from abkit.read.stored.access import file_system
from abkit.read.stored.base import Copy, talking_to

FIX = "Check the address, AWS_ENDPOINT_URL and the AWS credentials."


@dataclass(frozen=True)
class StoredObject:
    """`inside` is its path below the address that was given."""

    system: Any
    url: str
    inside: str
    size: int
    version: str

    def save(self, stem: Path) -> Copy:
        path = stem.with_name(f"{stem.name}-{PurePosixPath(self.inside).name[-100:]}")
        with talking_to(self.url, FIX), self.system.open(self.url, "rb", block_size=2**23) as source:
            # The library asks for each block only if the object still has this version.
            if _version(source.details) != self.version:
                raise InputError(
                    f"{self.url}: changed while it was read. Run abkit again once the export has finished."
                )
            with path.open("wb") as copy:
                shutil.copyfileobj(source, copy, 2**23)
        return Copy(path)


def _version(details: dict[str, Any]) -> str:
    return f"{details.get('ETag')} {details['size']}"


def list_objects(url: str, wait: float) -> list[StoredObject]:
    """The object at an address, or all those below it."""
    root = url.partition("://")[2].rstrip("/")
    with talking_to(url, FIX):
        system = file_system(url, wait)
        objects = system.find(root, detail=True)
    if not objects:
        raise InputError(f"{url}: no such object or folder. {FIX}")
    return [
        StoredObject(
            system, f"s3://{key}", key[len(root) + 1 :] or key.rpartition("/")[2], details["size"], _version(details)
        )
        for key, details in sorted(objects.items())
        if not key.endswith("/")
    ]
