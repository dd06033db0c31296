"""Brings one export up to date. It may be killed at any moment: files are published before the manifest names them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from datetime import datetime

import msgspec
from django.utils import timezone

from reports.export import history, parquet
from reports.export.cases import CASE_TABLES, CASES, cases_part
from reports.export.definitions import definitions
from reports.export.kinds import kinds
from reports.export.manifest import Manifest, Written, find_manifest, load_manifest, this_installation
from reports.export.quotes import quotes_part, quotes_table
from reports.export.risks import RISKS, risks_part
from reports.export.store import ExportStore
from reports.export.summaries import SUMMARIES, summary_parts
from reports.export.tables import Part, Table, extend

MARKER = "_SUCCESS"
Lock = Callable[[], AbstractContextManager[None]]


def claim(store: ExportStore) -> None:
    """Start an export here, unless there is one. It writes no collected data."""
    if not find_manifest(store):
        Manifest(this_installation()).save(store)


def write_definitions(store: ExportStore, manifest: Manifest) -> None:
    for name, text in definitions(store.location, list(manifest.tables.values()), manifest.filled_tables()).items():
        store.write(f"_definitions/{name}", text.encode())


def note_redaction(store: ExportStore) -> None:
    """Changes the marker after a purge or an erasure, so that whoever watches it refreshes their tables."""
    if marker := store.read(MARKER):
        times = msgspec.json.decode(marker) | {"redacted_at": timezone.now()}
        store.write(MARKER, msgspec.json.encode(times) + b"\n")


def write_part(store: ExportStore, manifest: Manifest, part: Part) -> Counter[str]:
    """Writes a part's files, and gives the change in each table's number of rows."""
    drafts, indexes = {}, {}
    with ExitStack() as stack:
        for table in part.tables:
            columns, indexes[table.name] = extend(manifest.tables[table.name].columns, table.columns)
            draft = parquet.DraftFile(store, part.path(table), parquet.schema_of(columns))
            drafts[table.name] = stack.enter_context(draft)
        for page in part.pages():
            for name, rows in page.items():
                if rows:
                    drafts[name].add(parquet.batch_of(rows, drafts[name].schema, indexes[name]))
    for name, draft in drafts.items():
        for other in store.data_files(name) if part.alone else ():
            if other.path != draft.path:
                store.delete(other.path)  # first, so that no reader ever counts both
        draft.commit()
    change = Counter({name: draft.rows for name, draft in drafts.items()})
    for path, count in manifest.parts.get(part.key, Written("", {})).rows.items():
        change[path.partition("/")[0]] -= count
    manifest.parts[part.key] = Written(part.mark, {draft.path: draft.rows for draft in drafts.values() if draft.rows})
    manifest.save(store)
    return change


def _prepare(store: ExportStore, tables: Sequence[Table], rewrite: bool, recheck: bool) -> Manifest:
    manifest = load_manifest(store)
    store.clear_drafts()
    for table in tables:
        columns, _ = extend(manifest.tables.get(table.name, table).columns, table.columns)
        manifest.tables[table.name] = replace(table, columns=tuple(columns))
        store.make_folder(table.name)
    present = {file.path for name in manifest.tables for file in store.data_files(name)}
    for written in manifest.parts.values():
        if rewrite or not present.issuperset(written.rows):
            written.mark = ""
            written.rows = {path: rows for path, rows in written.rows.items() if path in present}
    if rewrite or recheck or (manifest.settled_before and history.was_settled_too_soon(manifest.settled_before)):
        manifest.settled_before = None
    manifest.save(store)  # a purge finds the files through its tables
    return manifest


def _remove_cases(store: ExportStore) -> Counter[str]:
    """Removes the tables of cases from an export that may no longer hold them."""
    manifest = load_manifest(store)
    change: Counter[str] = Counter()
    if CASES.name not in manifest.tables:
        return change
    store.delete(MARKER)
    for table in CASE_TABLES:
        for file in store.data_files(table.name):
            store.delete(file.path)
        del manifest.tables[table.name]
    for path, rows in manifest.parts.pop(CASES.name, Written("", {})).rows.items():
        change[path.partition("/")[0]] -= rows
    manifest.save(store)
    return change


def all_tables(with_cases: bool = False) -> list[Table]:
    scans = (table for kind in kinds() for table in kind.tables)
    return [*scans, quotes_table(), RISKS, *SUMMARIES, *(CASE_TABLES if with_cases else ())]


def _candidates(manifest: Manifest, settled: datetime, with_cases: bool) -> Iterator[Part]:
    doubtful = [key for key, written in manifest.parts.items() if not written.mark]
    since = manifest.settled_before and min(manifest.settled_before, settled)
    for kind in kinds():
        yield from history.history_parts(kind, since, doubtful)
    yield quotes_part()
    yield risks_part()
    yield from summary_parts()
    if with_cases:
        yield cases_part()


def update(
    store: ExportStore,
    lock: Lock,
    rewrite: bool = False,
    progress: Callable[[Part], None] | None = None,
    recheck: bool = False,
    with_cases: bool = False,
) -> Counter[str]:
    """Writes the parts that changed, and gives the change in each table's rows. Only one may run on a store.

    `lock` keeps purge and erasure out. It is held for one part at a time, from reading the database to publishing
    the files, so what they have removed cannot come back and they never wait long. With `recheck`, the slots that
    were taken to be final are compared with the database too.
    """
    started_at, settled = timezone.now(), history.settled_before()
    change: Counter[str] = Counter()
    with lock():
        if not with_cases:
            change.update(_remove_cases(store))
        before = _prepare(store, all_tables(with_cases), rewrite, recheck)
    for part in _candidates(before, settled, with_cases):
        if part.key in before.parts and before.parts[part.key].mark == part.mark:
            continue
        if progress:
            progress(part)
        with lock():
            store.delete(MARKER)
            change.update(write_part(store, load_manifest(store), part))
    with lock():
        manifest = load_manifest(store)
        manifest.settled_before = settled
        manifest.save(store)
        write_definitions(store, manifest)
        times = {"started_at": started_at, "finished_at": timezone.now(), "final_before": settled}
        store.write(MARKER, msgspec.json.encode(times) + b"\n")
    return change
