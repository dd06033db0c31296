"""The `zonewatch` command: Django's management commands, with our own help and exit codes."""

import difflib
import gc
import os
import sys
from collections.abc import Sequence

from crawlerproject.version import VERSION

_APPS_WITH_COMMANDS = ("crawlerproject", "demo")
_FOR_ACCOUNTS = ("createsuperuser", "changepassword")  # Django's, to which we add an audit entry


def usage() -> str:
    from django.core.management import get_commands, load_command_class

    own = sorted((name, app) for name, app in get_commands().items() if app in _APPS_WITH_COMMANDS)
    own = [(name, app) for name, app in own if name not in _FOR_ACCOUNTS]
    lines = [f"  {name:<12}{load_command_class(app, name).help.splitlines()[0]}" for name, app in own]
    return "\n".join(
        [
            "usage: zonewatch COMMAND [ARGUMENTS]\n",
            *lines,
            "\n`zonewatch COMMAND --help` explains one. Django's own commands, such as createsuperuser, work too.",
        ]
    )


def main(argv: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if arguments == ["--version"]:
        print(f"zonewatch {VERSION}")
        return
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crawlerproject.settings")
    # NumPy's idle helper threads would spin on cores that the scan needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports, migrations and scans make so many objects that the default collects far too often.
    gc.set_threshold(50_000, 3, 10)
    if "--settings" in arguments[:-1]:
        os.environ["DJANGO_SETTINGS_MODULE"] = arguments[arguments.index("--settings") + 1]

    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import CommandError, execute_from_command_line, get_commands
    from django.db import DatabaseError, OperationalError

    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.exit(f"zonewatch: {error}")
    if arguments in ([], ["help"], ["-h"], ["--help"]):
        print(usage(), file=sys.stdout if arguments else sys.stderr)
        sys.exit(0 if arguments else 2)
    if arguments[0] != "help" and arguments[0] not in get_commands():
        guess = "".join(f" Did you mean {name}?" for name in difflib.get_close_matches(arguments[0], get_commands(), 1))
        print(f"zonewatch: there is no command {arguments[0]!r}.{guess} See `zonewatch --help`.", file=sys.stderr)
        sys.exit(2)
    try:
        if arguments[0] in _FOR_ACCOUNTS:
            from core.schema import ensure_schema

            ensure_schema()
        execute_from_command_line(["zonewatch", *arguments])
        sys.stdout.flush()
    except (CommandError, OperationalError) as error:
        sys.exit(f"zonewatch: {' '.join(str(error).split())}")
    except DatabaseError as error:
        from core.postgresql import missing_rights

        if not (problem := missing_rights(error)):
            raise
        sys.exit(f"zonewatch: {problem}")
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
