"""Fills new columns of scans.host_keys, for the migrations of several apps."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from core.bulk import chunks
from scans.host_keys import foreign_host_key


def execute_for_each(editor: Any, statement: str, parameters: Iterator[tuple[Any, ...]]) -> None:
    for chunk in chunks(parameters, 5000):
        with editor.connection.cursor() as cursor:
            cursor.executemany(statement, chunk)


def fill_foreign_hosts(editor: Any, rows: QuerySet[Any], url: str) -> None:
    """Sets `foreign_host` from the URL in this field."""
    meta = rows.model._meta
    urls = rows.using(editor.connection.alias).values_list("pk", "domain__name", url).iterator()
    keys = ((key, pk) for pk, domain, url in urls if url and (key := foreign_host_key(domain, url)))
    execute_for_each(editor, f"UPDATE {meta.db_table} SET foreign_host = %s WHERE {meta.pk.column} = %s", keys)
