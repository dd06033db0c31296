"""What all our commands share. They raise CommandError: exit code 1, or 2 with `returncode=USAGE`."""

import argparse
import math
import signal
import sys
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import InterfaceError, OperationalError

from core.clock import WrongClock, check_clock
from core.schema import ensure_schema

USAGE = 2
_DJANGO_OPTIONS = {"version", "verbosity", "settings", "pythonpath", "traceback", "no_color", "force_color"}


def non_negative(text: str) -> float:
    """Parses a finite number of at least 0, as an argparse type."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of at least 0")
    return value


def port(text: str) -> int:
    """Parses a port number, as an argparse type."""
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port number")
    return int(text)


def require_cluster(role: str) -> None:
    if settings.ZONEWATCH_EMBEDDED:
        raise CommandError(f"`{role}` is for a cluster: set ZONEWATCH_BROKER_URL. Embedded, `serve` does its work.")


def exit_on_sigterm() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


class Command(BaseCommand):
    """Migrates the database and checks the clock before a command runs, and words their failures for the user."""

    requires_system_checks: list[str] = []
    needs_database = True
    needs_clock = False  # it dates what it stores, or removes things by their age

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        for action in parser._actions:
            if action.dest in _DJANGO_OPTIONS:
                action.help = argparse.SUPPRESS
        return parser

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            if self.needs_database:
                ensure_schema()
            if self.needs_clock:
                check_clock()
            return super().execute(*args, **options)
        except WrongClock as error:
            raise CommandError(f"{error}. Set it right, and try again.") from None
        except (OperationalError, InterfaceError) as error:
            raise CommandError(f"the database failed: {' '.join(str(error).split())}") from error

    def run_from_argv(self, argv: list[str]) -> None:
        self.stderr.style_func = None  # progress and warnings are not errors, so not red
        super().run_from_argv(argv)

    def warn(self, message: str) -> None:
        self.stderr.write(message)
        sys.stderr.flush()
