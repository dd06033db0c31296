from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandError

from core import commands
from core.accounts import reset_second_factor
from core.audit import shell_user


class Command(commands.Command):
    help = "Remove the second factor of a user who has lost it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="USER")

    def handle(self, *_: Any, name: str, **options: Any) -> None:
        user = User.objects.filter(username=name).first()
        if not user:
            raise CommandError(f"there is no user {name!r}")
        was_reset = reset_second_factor(user, shell_user())
        self.stdout.write(f"Removed the second factor of {user}." if was_reset else f"{user} has no second factor.")
