import sys
from argparse import SUPPRESS, Namespace
from importlib import import_module
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from core import commands
from core.schema import ensure_schema
from crawlerproject.version import VERSION
from frontier.client import Failure, arguments
from frontier.client.time_zone import restore_time_zone


class Command(commands.Command):
    help = "Serve URL queues to other crawlers (URL Frontier, gRPC), or talk to any such server."
    needs_database = False  # only `serve` does

    def get_version(self) -> str:
        return f"zonewatch {VERSION} (URL Frontier 2.6)"

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        # Else a command's own option could be taken for a shortened one of Django's.
        return super().create_parser(prog_name, subcommand, allow_abbrev=False, **kwargs)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("-V", action="version", version=self.get_version(), help="show the version and exit")
        arguments.add_connection(parser)
        commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
        # No defaults here, so that the same options also count before the word `serve`.
        serve = commands.add_parser("serve", help="run the service", argument_default=SUPPRESS)
        serve.add_argument("--host", help="the address to listen on (default 127.0.0.1)")
        serve.add_argument("-p", "--port", type=arguments.whole_number(65535), help="(default 7071; 0 is any free one)")
        serve.add_argument("--advertise", default="", metavar="HOST:PORT", help="how list-nodes names this node")
        serve.add_argument("--tls-cert", type=Path, metavar="FILE", help="serve TLS with this certificate")
        serve.add_argument("--tls-key", type=Path, metavar="FILE", help="its key")
        explanation = "admit only clients whose certificate this authority signed"
        serve.add_argument("--tls-client-ca", type=Path, default=None, metavar="FILE", help=explanation)
        arguments.add_commands(commands)

    def handle(self, **given: Any) -> None:
        options = Namespace(**given)
        if bool(options.tls_cert) != bool(options.tls_key):
            raise CommandError("--tls-cert and --tls-key go together", returncode=commands.USAGE)
        try:
            import_module("grpc")
            import_module("frontier.protocol.urlfrontier_pb2")
        except ImportError as error:
            raise CommandError(f"this needs grpcio and protobuf: pip install 'zonewatch[frontier]' ({error})") from None
        if options.command == "serve":
            self.serve(options)
        else:
            self.talk(options)

    def serve(self, options: Namespace) -> None:
        from frontier.service import run, server

        if options.tls_trust_cert or options.tls_server_name:
            raise CommandError(
                "that is an option of the client; serve takes --tls-client-ca", returncode=commands.USAGE
            )
        if (options.tls or options.tls_client_ca) and not options.tls_cert:
            raise CommandError("TLS needs --tls-cert and --tls-key", returncode=commands.USAGE)
        try:
            tls = run.read_tls(options.tls_cert, options.tls_key, options.tls_client_ca)
            ensure_schema()
            run.serve(options.host or "127.0.0.1", options.port, tls, options.advertise)
        except server.CannotListen as error:
            raise CommandError(str(error)) from None

    def talk(self, options: Namespace) -> None:
        from frontier.client import commands

        if getattr(options, "parse_date", False):
            restore_time_zone()
        try:
            commands.run(options)
        except Failure as failure:  # its words are those of `uf`, so without CommandError's prefix
            sys.stdout.flush()
            if str(failure):
                self.warn(str(failure))
            sys.exit(1)
