"""Describes an SQLite database's schema, whatever the order in which it was made."""

import re
import sqlite3
from contextlib import closing

_MADE_UP_NAME = re.compile(r'"\w+_[0-9a-f]{8}(_uniq)?" ON')  # Django's, from the table's name at the time


def _table_parts(statement):
    """Splits CREATE TABLE into its start, each column and constraint, and its options."""
    parts, depth = [""], 0
    for character in statement:
        depth += (character == "(") - (character == ")")
        if (character, depth) in (("(", 1), (",", 1), (")", 0)):
            parts.append("")
        else:
            parts[-1] += character
    return {(parts[0], part.strip()) for part in parts[1:]}


def sqlite_schema(path):
    """Gives the set of all columns, constraints, indexes, views and triggers, as SQL."""
    with closing(sqlite3.connect(path)) as database:
        statements = database.execute("SELECT type, sql FROM sqlite_master WHERE sql IS NOT NULL").fetchall()
    schema = set()
    for kind, sql in statements:
        schema |= _table_parts(sql) if kind == "table" else {_MADE_UP_NAME.sub("ON", sql)}
    return schema
