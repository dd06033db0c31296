"""Reads names from the registry's own PostgreSQL database, in a read-only transaction."""

from contextlib import closing
from typing import IO

import msgspec
import psycopg2

from scans.importers.rows import Unreadable
from scans.importers.titles import columns_by_field
from scans.probes.text import clean

_TIMEOUT = "1h"
# libpq's own messages quote parts of the address.
_CAUSES = {
    "authentication failed": "The database refused the user or the password.",
    "no password supplied": "The database asks for a password.",
    "pg_hba.conf": "The database does not admit this user from this host.",
    "does not exist": "The database or the user does not exist.",
}


def one_statement(query: str) -> str:
    """Refuses a query of several statements, because a second one could end the read-only transaction."""
    query = query.strip().rstrip("; \r\n\t")
    if not query or ";" in query:
        raise Unreadable("The query must be one SELECT, with no semicolon inside it.")
    return query


def export_query(address: str, query: str, into: IO[bytes], column: str = "") -> None:
    """Writes the result as JSON Lines. Raises Unreadable."""
    query = one_statement(query)
    try:
        database = psycopg2.connect(address, connect_timeout=10, application_name="zonewatch", client_encoding="UTF8")
    except psycopg2.Error as error:
        cause = next((cause for sign, cause in _CAUSES.items() if sign in str(error)), None)
        raise Unreadable(cause or "The database could not be reached.") from None
    encoder = msgspec.json.Encoder(enc_hook=str)
    with closing(database):
        try:
            database.set_session(readonly=True)
            database.cursor().execute("SET LOCAL statement_timeout = %s", [_TIMEOUT])
            cursor = database.cursor("names")  # named, so that the server hands the rows over in pieces
            cursor.execute(query)
            while rows := cursor.fetchmany(10_000):
                titles = [each.name for each in cursor.description or ()]
                if not column and "name" not in columns_by_field(titles):
                    titles[0] = "domain"
                into.write(encoder.encode_lines([dict(zip(titles, row, strict=True)) for row in rows]))
        except psycopg2.Error as error:
            cause = clean(error.diag.message_primary or "the connection was lost", 300)
            raise Unreadable(f"The query failed: {cause}.") from None
