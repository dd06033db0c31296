"""What retention needs of a Django storage, be it a folder or a bucket."""

import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, Storage

DRAFT = ".part"


def listing(storage: Storage, folder: str) -> tuple[list[str], list[str]]:
    """Lists the paths of a folder's folders and files, sorted. A missing folder is empty."""
    try:
        folders, files = storage.listdir(folder)
    except FileNotFoundError:
        return [], []
    return sorted(f"{folder}/{name}" for name in folders), sorted(f"{folder}/{name}" for name in files)


def walk(storage: Storage, folder: str) -> Iterator[str]:
    folders, files = listing(storage, folder)
    yield from files
    for each in folders:
        yield from walk(storage, each)


def remove_empty(storage: Storage, folder: str) -> None:
    """Removes the folder and those under it, as far as they hold no file. A bucket has no folders."""
    if isinstance(storage, FileSystemStorage):
        for path, _, _ in os.walk(storage.path(folder), topdown=False):
            if not os.listdir(path):
                os.rmdir(path)


def replace(storage: Storage, name: str, content: bytes) -> None:
    """Replaces a file atomically, so that a reader or a crash never meets half of it."""
    if not isinstance(storage, FileSystemStorage):
        if (saved := storage.save(name, ContentFile(content))) != name:  # a bucket replaces an object in one step
            storage.delete(saved)
            raise OSError(f"the store does not let {name} be overwritten")
        return
    path = Path(storage.path(name))
    draft = path.with_name(path.name + DRAFT)
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.chmod(path.stat().st_mode)
    os.replace(draft, path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def is_same_store(source: Storage, target: Storage) -> bool:
    """Are these one store under two names, as by a link or a mount?"""
    marker = target.save(f"check-{uuid.uuid4().hex}", ContentFile(b"check"))
    try:
        return source.exists(marker)
    finally:
        target.delete(marker)
