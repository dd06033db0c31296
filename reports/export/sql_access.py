"""Installs the SQL views, keeps them out of the way of migrations, and makes the role that may read them."""

import re
import secrets
from collections.abc import Mapping
from typing import Any

from django.db import connection, transaction
from psycopg2.extensions import encrypt_password

from reports.export.sql_case_views import CASE_SCHEMA, case_views
from reports.export.sql_views import SCHEMA, TYPES, View, quoted, views
from reports.export.tables import Column, extend

_OUR_TYPES: dict[str, Any] = {sql: name for name, sql in TYPES.items()}
_UPGRADING = f"""CREATE OR REPLACE FUNCTION {SCHEMA}.upgrading() RETURNS boolean LANGUAGE plpgsql
    AS $$ BEGIN RAISE 'zonewatch is being upgraded; if this lasts, run `zonewatch reader`'; END $$"""
# A query holds its locks, and the purge needs them to drop a partition.
_ROLE_SETTINGS = {
    "search_path": f"{SCHEMA}, {CASE_SCHEMA}",  # PostgreSQL skips one that the role may not use
    "default_transaction_read_only": "on",
    "statement_timeout": "'10min'",
    "idle_in_transaction_session_timeout": "'1min'",
    "timezone": "'UTC'",
}


def _run(sql: str, *values: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values or None)
        return list(cursor.fetchall()) if cursor.description else []


def _views() -> Mapping[str, View]:
    """Gives all views by their full names, in the order in which they can be created."""
    schemas = {SCHEMA: views(), CASE_SCHEMA: case_views()}
    return {f"{schema}.{name}": view for schema, named in schemas.items() for name, view in named.items()}


def _installed() -> dict[str, list[Column]]:
    found: dict[str, list[Column]] = {}
    query = """SELECT nspname || '.' || relname, attname, format_type(atttypid, NULL)
        FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind = 'v' AND nspname || '.' || relname = ANY(%s) ORDER BY attnum"""
    for view, name, sql_type in _run(query, list(_views())):
        found.setdefault(view, []).append(Column(name, _OUR_TYPES[sql_type], ""))
    return found


def _replace(name: str, columns: list[Column], expressions: list[str], rest: str) -> None:
    # Behind a security barrier, a reader's own conditions never see the rows that the view hides.
    listed = ", ".join(f'({sql})::{TYPES[c.type]} AS "{c.name}"' for c, sql in zip(columns, expressions, strict=True))
    _run(f"CREATE OR REPLACE VIEW {name} WITH (security_barrier) AS SELECT {listed} {rest}")


@transaction.atomic
def install_views() -> None:
    """Creates or replaces the views. None is dropped, so grants and the views that people built on them stay."""
    for schema in (SCHEMA, CASE_SCHEMA):
        _run(f"CREATE SCHEMA IF NOT EXISTS {schema}")
    installed = _installed()
    for name, view in _views().items():
        columns, indexes = extend(installed.get(name, []), [column for column, _ in view.columns])
        expressions = ["NULL" if place is None else view.columns[place][1] for place in indexes]
        _replace(name, columns, expressions, f"FROM {view.source}")
        comments = [f'COMMENT ON COLUMN {name}."{c.name}" IS {quoted(c.meaning)}' for c in columns]
        _run("; ".join([f"COMMENT ON VIEW {name} IS {quoted(view.meaning)}", *comments]))


@transaction.atomic
def detach_views() -> None:
    """Makes the views read no table for now, because PostgreSQL lets no column change that a view reads."""
    _run(_UPGRADING)
    for name, columns in _installed().items():
        _replace(name, columns, ["NULL"] * len(columns), f"WHERE {SCHEMA}.upgrading()")


def _grant(role: str, schema: str) -> None:
    _run(f'GRANT USAGE ON SCHEMA {schema} TO "{role}"')
    _run(f'GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO "{role}"')
    _run(f'ALTER DEFAULT PRIVILEGES IN SCHEMA {schema} GRANT SELECT ON TABLES TO "{role}"')


def _revoke(role: str, schema: str) -> None:
    _run(f'ALTER DEFAULT PRIVILEGES IN SCHEMA {schema} REVOKE ALL ON TABLES FROM "{role}"')
    _run(f'REVOKE ALL ON ALL TABLES IN SCHEMA {schema} FROM "{role}"')
    _run(f'REVOKE ALL ON SCHEMA {schema} FROM "{role}"')


def sees_cases(role: str) -> bool:
    return bool(_run("SELECT has_schema_privilege(%s, %s, 'USAGE')", role, CASE_SCHEMA)[0][0])


@transaction.atomic
def set_up_reader(role: str, new_password: bool = False, with_cases: bool | None = None) -> str | None:
    """Installs the views and a role that reads only them. Gives its password if that is new. Raises ValueError.

    `with_cases` changes whether the role sees the abuse cases.
    """
    if not re.fullmatch(r"[a-z_][a-z0-9_]{0,62}", role):
        raise ValueError("a role's name has only lower-case letters, digits and underscores")
    if not _run("SELECT 1 FROM pg_roles WHERE rolname = %s", role):
        _run(f'CREATE ROLE "{role}" LOGIN CONNECTION LIMIT 20')
        new_password = True
    reach = """SELECT 1 FROM pg_roles r, pg_class c WHERE pg_has_role(%s, r.oid, 'MEMBER') AND c.relkind IN ('r', 'p')
        AND c.relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'scans_domain'::regclass)
        AND has_any_column_privilege(r.oid, c.oid, 'SELECT, INSERT, UPDATE') LIMIT 1"""
    if _run(reach, role):
        raise ValueError(f"the role {role} could use zonewatch's own tables, which hold contacts and expired data")
    install_views()
    database = connection.ops.quote_name(_run("SELECT current_database()")[0][0])
    _run(f'GRANT CONNECT ON DATABASE {database} TO "{role}"')
    _grant(role, SCHEMA)
    if with_cases:
        _grant(role, CASE_SCHEMA)
    elif with_cases is not None:
        _revoke(role, CASE_SCHEMA)
    for name, value in _ROLE_SETTINGS.items():
        _run(f'ALTER ROLE "{role}" IN DATABASE {database} SET {name} = {value}')
    if not new_password:
        return None
    password = secrets.token_urlsafe(24)
    # Hashed here, so that it is in no log of the server.
    _run(f'ALTER ROLE "{role}" PASSWORD %s', encrypt_password(password, role, connection.connection, "scram-sha-256"))
    return password
