from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from core import commands, stored_secrets
from core.audit import audit, shell_user
from core.encryption import WrongKey


class Command(commands.Command):
    help = "Check that the stored secrets can be read, change their key, or give up those whose key is lost."

    def add_arguments(self, parser: ArgumentParser) -> None:
        action = parser.add_mutually_exclusive_group()
        action.add_argument("--rotate", action="store_true", help="encrypt them all with the first of the keys")
        action.add_argument("--forget", action="store_true", help="remove those that this machine cannot read")

    def handle(self, *_: Any, rotate: bool, forget: bool, **options: Any) -> None:
        try:
            if rotate:
                stored_secrets.rotate_key()
                audit(shell_user(), "encryption key rotated")
            if forget:
                for secret in stored_secrets.forget_unreadable():
                    audit(shell_user(), "secret given up", secret)
                    self.stdout.write(f"Removed {secret}.")
            self.stdout.write(f"Secrets: {stored_secrets.check_secrets()}.")
        except WrongKey as error:
            raise CommandError(str(error)) from None
