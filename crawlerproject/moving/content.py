"""Copies the content store."""

from django.core.files.storage import Storage

from crawlerproject.moving import CannotMove
from retention.files import is_same_store


def _files(store: Storage, prefix: str = "") -> set[str]:
    try:
        folders, files = store.listdir(prefix)
    except FileNotFoundError:
        return set()
    found = {prefix + name for name in files if name not in ("", ".")}
    return found.union(*(_files(store, f"{prefix}{folder}/") for folder in folders))


def copy_content(source: Storage, target: Storage) -> int:
    """Copies every file, and gives their number. What an earlier attempt left is written again."""
    try:
        names, present = _files(source), _files(target)
        if foreign := present - names:
            raise CannotMove(f"the new content store is not empty: it holds {min(foreign)!r}")
        if present and is_same_store(source, target):
            raise CannotMove("the new content store is the present one: leave --content-store out")
        for name in sorted(names):
            if name in present:
                target.delete(name)
            with source.open(name) as file:
                if target.save(name, file) != name or target.size(name) != source.size(name):
                    raise CannotMove(f"{name} did not arrive whole in the new content store")
    except CannotMove:
        raise
    except Exception as error:  # each storage backend has exceptions of its own
        raise CannotMove(f"the content cannot be copied: {error}") from error
    return len(names)
