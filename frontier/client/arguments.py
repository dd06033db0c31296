"""The commands and flags of `uf`."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from frontier.protocol import DEFAULT_PORT

LEVELS = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR"]


class CommandOption(NamedTuple):
    flags: str  # with spaces between them
    settings: dict[str, Any]  # for `add_argument`


def whole_number(most: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not (text.isascii() and text.isdigit() and int(text) <= most):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {most}")
        return int(text)

    return convert


def _utf8(text: str) -> str:
    try:
        return text.encode(errors="surrogateescape").decode()  # an ASCII locale leaves the other bytes undecoded
    except UnicodeError:
        raise argparse.ArgumentTypeError(f"{text!a} is not valid UTF-8") from None


def _text(flags: str, explanation: str, default: str | None = "", **more: Any) -> CommandOption:
    return CommandOption(flags, {"type": _utf8, "default": default, "help": explanation, **more})


def _number(flags: str, explanation: str, default: int | None = None) -> CommandOption:
    options = {"type": whole_number(2**32 - 1), "metavar": "N", "default": default, "required": default is None}
    if default is not None:
        explanation += f" (default {default})"
    return CommandOption(flags, options | {"help": explanation})


def _switch(flags: str, explanation: str) -> CommandOption:
    return CommandOption(flags, {"action": "store_true", "help": explanation})


def _file(flags: str, explanation: str, **more: Any) -> CommandOption:
    return CommandOption(flags, {"type": Path, "metavar": "FILE", "help": explanation, **more})


_CRAWL = _text("-c --crawl-id", "the crawl (default DEFAULT)", "DEFAULT")
_KEY = _text("-k --key", "only this queue")
_THE_KEY = _text("-k --key", "the queue", required=True)
_LOCAL = _switch("-l --local", "only the node that is asked")
_LONG_LOCAL = _switch("--local", "only the node that is asked")
_START = _number("-s --start", "skip this many", 0)
_FILTER = [_text("-f --filter", "only URLs that hold this text"), _switch("-i --ignore-case", "in the filter")]
_DATE = _switch("-p --parse-date", "show the date as local time")
_THREADS = _number("-t --threads", "parallel streams", 1)

COMMANDS: dict[str, tuple[str, list[CommandOption]]] = {
    "get-stats": ("count the URLs and queues of a crawl", [_KEY, _CRAWL, _LOCAL]),
    "list-nodes": ("list the servers", []),
    "list-crawls": ("list the crawls", [_LOCAL]),
    "list-queues": (
        "list the queues of a crawl",
        [
            _number("-n --number-queues", "queues to a page", 100),
            _START,
            _file("-o --output", "write every page to this file"),
            _switch("-i --include-inactive", "also blocked queues, and those with no active URL"),
            _CRAWL,
            _LOCAL,
        ],
    ),
    "list-urls": (
        "list a page of URLs with their dates",
        [
            _number("-n --number-urls", "URLs to the page", 100),
            _START,
            _KEY,
            _file("-o --output", "write the page to this file"),
            _CRAWL,
            _LOCAL,
            _switch("-j --json", "one JSON item a line"),
            _DATE,
            *_FILTER,
        ],
    ),
    "count-urls": ("count URLs, completed ones too", [_KEY, _CRAWL, _LOCAL, *_FILTER]),
    "get-url-status": (
        "show when a URL is due",
        [_text("-u --url", "the URL", required=True), _CRAWL, _text("-k --key", "its queue, if not its host"), _DATE],
    ),
    "get-urls": (
        "lease URLs that are due",
        [
            _KEY,
            _number("-d --delay", "seconds of the lease; 0 is the server's 30", 0),
            _number("-m --max-urls", "from each queue; 0 is all", 1),
            _number("-q --max-queues", "0 is all", 1),
            _text("-c --crawl-id", "the crawl (default any)", None),
        ],
    ),
    "put-urls": (
        "send a file of URLs or JSON items",
        [
            _file("-f --file", "one a line; gzip if its name ends in .gz", required=True),
            _text("-c --crawl-id", "the crawl of plain URLs (default DEFAULT)", "DEFAULT"),
            _THREADS,
            _number("-w --in-flight", "URLs that a stream may send ahead of their acknowledgements", 10000),
            _number("-b --batch", "discovered URLs to a message, which is much faster; 0 sends each alone", 0),
        ],
    ),
    "dump-urls": (
        "write out every URL, in the form that put-urls reads",
        [
            _file("-o --output", "gzip if its name ends in .gz (default standard output)"),
            _text("-c --crawl-id", "the crawl (default all)", None),
            _THREADS,
        ],
    ),
    "set-active": (
        "pause or resume the handing out of URLs",
        [CommandOption("state", {"nargs": "?", "choices": ["true", "false"], "default": "true"}), _LOCAL],
    ),
    "get-active": ("show whether URLs are handed out", [_LOCAL]),
    "set-crawl-limit": (
        "stop serving a queue after so many completed URLs",
        [_THE_KEY, _CRAWL, _number("-l --limit", "0 is none", 0), _LONG_LOCAL],
    ),
    "set-log-level": (
        "change what the server logs",
        [
            _text("-p --package", "the logger, such as frontier", required=True),
            _text("-l --level", "(default DEBUG)", "DEBUG", choices=LEVELS),
            _LONG_LOCAL,
        ],
    ),
    "delete-queue": ("delete a queue with its URLs", [_THE_KEY, _CRAWL, _LOCAL]),
    "delete-crawl": ("delete a crawl with its queues", [_text("-c --crawl-id", "the crawl", required=True), _LOCAL]),
    "purge-urls": ("delete old URLs", [_KEY, _CRAWL, _number("-d --days", "keep those newer than this; 0 keeps none")]),
}


def add_connection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", type=_utf8, help="(default localhost)")
    parser.add_argument("-p", "--port", type=whole_number(65535), default=DEFAULT_PORT, help="(default %(default)s)")
    parser.add_argument("--tls", action="store_true", help="connect with TLS; the next four options imply it")
    parser.add_argument("--tls-trust-cert", type=Path, metavar="FILE", help="who signed the server's certificate")
    parser.add_argument("--tls-cert", type=Path, metavar="FILE", help="our certificate, for mutual TLS")
    parser.add_argument("--tls-key", type=Path, metavar="FILE", help="its key")
    parser.add_argument("--tls-server-name", metavar="NAME", help="the name in the server's certificate, if not HOST")


def add_commands(commands: Any) -> None:
    """Adds each command to what `add_subparsers` returned."""
    for name, (summary, options) in COMMANDS.items():
        parser = commands.add_parser(name, help=summary, description=summary.replace(summary[0], summary[0].upper(), 1))
        for option in options:
            parser.add_argument(*option.flags.split(), **option.settings)
