import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.files.storage import default_storage, storages
from django.core.management.base import CommandError
from django.db import DatabaseError, connection

from core import commands
from crawlerproject import environment
from crawlerproject.moving import CannotMove
from crawlerproject.moving.advice import next_steps
from crawlerproject.moving.content import copy_content
from crawlerproject.moving.databases import moving_to
from retention.holdings.old_copies import note_old_copy


class Command(commands.Command):
    help = "Move this embedded installation to an empty PostgreSQL database. Its purge removes the original."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("url", help="postgresql://USER@HOST/DATABASE; the password may be in PGPASSWORD")
        parser.add_argument("--content-store", metavar="FOLDER_OR_URL", help="copy the stored pages there too")

    def handle(self, *_: Any, url: str, content_store: str | None, **options: Any) -> None:
        if connection.vendor != "sqlite":
            raise CommandError("ZONEWATCH_DATABASE_URL is set: unset it until the embedded installation has moved")
        if content_store and "://" not in content_store:
            content_store = os.path.abspath(content_store)
        try:
            database = environment.postgresql_database(url)
            store = environment.content_store(settings.ZONEWATCH_HOME, content_store) if content_store else None
        except ImproperlyConfigured as error:
            raise CommandError(str(error).partition(": ")[2], returncode=commands.USAGE) from None
        source = Path(connection.settings_dict["NAME"])
        try:
            with moving_to(database, self.warn) as counts:
                files = copy_content(default_storage, storages.create_storage(store)) if store else None
                note_old_copy(source, settings.STORAGES["default"] if store else None)
        except (CannotMove, DatabaseError) as error:
            raise CommandError(f"nothing was moved: {' '.join(str(error).split())}") from error
        self.stdout.write(f"Moved {sum(counts.values()):,} rows in {len(counts)} tables. Every table's count matches.")
        if files is not None:
            self.stdout.write(f"Copied {files:,} file{'s' * (files != 1)} of stored content.")
        self.stdout.write(next_steps(content_store))
