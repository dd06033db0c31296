"""What zonewatch needs of PostgreSQL: a session to itself, and a user who owns the tables."""

from contextlib import closing
from typing import Any

from django.core.management import CommandError
from django.db import connection

_OWNER_ADVICE = (
    "zonewatch makes and drops tables as it runs, so its user must own the database and the tables in it. "
    "Connect as their owner, or hand them over with ALTER DATABASE ... OWNER TO and REASSIGN OWNED."
)
_RIGHTS_CODES = ("42501", "3F000")  # insufficient_privilege, and no usable schema to create in


def _value(database: Any, query: str) -> Any:
    with database.cursor() as cursor:
        cursor.execute(query)
        row = cursor.fetchone()
    return row[0] if row else None


def _backend(database: Any) -> int:
    return int(_value(database, "SELECT pg_backend_pid()"))


def require_own_session() -> None:
    """Raises CommandError behind a pooler in transaction or statement mode, where session locks exclude nobody."""
    if connection.vendor != "postgresql":
        return
    connection.ensure_connection()
    session = connection.connection
    with connection.wrap_database_errors:
        ours = {_backend(session)}
        if ours == {session.info.backend_pid}:  # a pooler greets its clients with a number of its own
            return
        with closing(connection.get_new_connection(connection.get_connection_params())) as other:
            other.autocommit = True
            theirs = {_backend(other), _backend(other)}
            ours |= {_backend(session), _backend(session)}
    if len(ours) > 1 or len(theirs) > 1 or ours == theirs:
        raise CommandError(
            "the database is behind a pooler in transaction mode, which breaks zonewatch's locks. "
            "Connect directly, or set the pooler to session mode."
        )


def require_ownership() -> None:
    """Raises CommandError unless the user may create tables and owns ours."""
    if connection.vendor != "postgresql":
        return
    user = _value(connection, "SELECT current_user")
    if not _value(connection, "SELECT has_schema_privilege(current_schema(), 'CREATE')"):
        raise CommandError(f"the user {user} may not create tables. {_OWNER_ADVICE}")
    foreign = "SELECT relname FROM pg_class WHERE pg_table_is_visible(oid) AND NOT pg_has_role(relowner, 'USAGE')"
    with connection.cursor() as cursor:
        cursor.execute(foreign)
        tables = {name for (name,) in cursor.fetchall()} & set(connection.introspection.django_table_names())
    if tables:
        raise CommandError(f"the user {user} does not own the table {min(tables)}. {_OWNER_ADVICE}")


def require_writable() -> None:
    """Raises CommandError on a standby, or a server that was made read-only."""
    if connection.vendor == "postgresql" and _value(connection, "SHOW transaction_read_only") == "on":
        raise CommandError("the database is read-only. Name the primary server, or list all of them in the URL.")


def missing_rights(error: BaseException | None) -> str:
    """Explains an error that came of the user's rights. Gives "" for any other."""
    while error:
        if getattr(error, "pgcode", None) in _RIGHTS_CODES:
            return f"the database refused: {str(error).splitlines()[0]}. {_OWNER_ADVICE}"
        error = error.__cause__ or error.__context__
    return ""
