from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandError

from core import commands, tokens
from core.audit import shell_user
from core.models import Token


class Command(commands.Command):
    help = "Create, list and revoke API tokens."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="print a new token, which cannot be shown again")
        create.add_argument("user", metavar="USER", help="the token can never do more than this user")
        create.add_argument("--name", default="unnamed", help="what will use it")
        create.add_argument("--scopes", default="read", help=f"of {','.join(tokens.SCOPES)} (default: read)")
        create.add_argument("--days", type=int, help="until it expires (default: never)")
        actions.add_parser("list", help="one a line: id, start, state, user, scopes, name")
        actions.add_parser("revoke", help="end one at once").add_argument("id", type=int, help="as `list` shows it")

    def handle(self, *_: Any, action: str, **options: Any) -> None:
        if action == "create":
            self.create(options["user"], options["name"], options["scopes"].replace(",", " ").split(), options["days"])
        elif action == "list":
            for each in Token.objects.select_related("user").order_by("pk"):
                columns = each.pk, each.prefix, each.state, each.user, ",".join(each.scopes), each.name
                self.stdout.write("\t".join(map(str, columns)))
        elif token := Token.objects.filter(pk=options["id"]).first():
            tokens.revoke(token, shell_user())
            self.stdout.write(f"{token} is revoked.")
        else:
            raise CommandError(f"there is no token {options['id']}; see `zonewatch token list`")

    def create(self, username: str, name: str, scopes: list[str], days: int | None) -> None:
        if not (user := User.objects.filter(username=username).first()):
            raise CommandError(f"there is no user {username!r}; add one in the admin, or with `createsuperuser`")
        try:
            token, secret = tokens.issue(user, name, scopes, shell_user(), days)
        except ValueError as error:
            raise CommandError(str(error), returncode=commands.USAGE) from None
        self.warn(f"Token {token.pk} acts for {user}. Copy it now: it cannot be shown again.")
        self.stdout.write(secret)
