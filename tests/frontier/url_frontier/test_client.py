"""The client's commands, against our node and against servers that lack something or break."""

import gzip
import json
import re
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from frontier.client import arguments, commands
from frontier.protocol import SERVICE
from frontier.protocol import urlfrontier_pb2 as wire
from tests.frontier.url_frontier.remote import FAIL, discovered, grpc, known

A1, A2, B1 = "https://a.test/1", "https://a.test/2", "https://b.test/1"


@pytest.fixture
def filled(remote):
    remote.put(known(A1, 5, depth=["1"]), known(A2, 0), known(B1, 7), discovered(B1, key="k", crawl="other"))


@pytest.fixture
def file(tmp_path):
    def write(*lines):
        (tmp_path / "urls.txt").write_text("".join(f"{line}\n" for line in lines))
        return tmp_path / "urls.txt"

    return write


def summary(result):
    """Sent, acked, OK, skipped, failed."""
    labels = r"Sent: (\d+)\nAcked: (\d+)\nOK: (\d+)\nSkipped: (\d+)\nFailed: (\d+)\n"
    return tuple(map(int, re.search(labels + r"Total time: \d+ msec\nAverage OPS: \d+\.\d\d\n\Z", result.out).groups()))


@contextmanager
def other_server(**functions):
    """Has only the given RPCs. Yields the options that reach it."""
    handlers = {}
    for name, function in functions.items():
        method = wire.DESCRIPTOR.services_by_name["URLFrontier"].methods_by_name[name]
        make = (
            grpc.stream_stream_rpc_method_handler if method.client_streaming else grpc.unary_stream_rpc_method_handler
        )
        decode = getattr(wire, method.input_type.name).FromString
        handlers[name] = make(function, decode, lambda message: message.SerializeToString())
    server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler(SERVICE, handlers)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield "--host", "127.0.0.1", "-p", port
    finally:
        server.stop(0).wait()


def test_there_are_17_commands():
    assert (len(commands.COMMANDS), set(commands.COMMANDS)) == (17, set(arguments.COMMANDS))


def test_the_reading_commands(uf, filled, frontier_node):
    stats = "crawl ID:        DEFAULT\nURLs:            2\nin process:      0\nqueues:          2\n"
    for line, expected in {
        "get-stats -l": stats + "active_queues:   2\ncompleted:       1\n",
        "list-nodes": f"localhost:{frontier_node.port}\n",
        "list-crawls --local": "DEFAULT\nother\n",
        "list-queues -n 1 -s 1 -i": "b.test\n",
        "list-queues --crawl-id other": "k\n",
        "list-urls": f"{A1};5\n{A2};0\n{B1};7\n",
        "list-urls -k a.test -s 1 -n 1": f"{A2};0\n",
        "list-urls -f B.TEST -i": f"{B1};7\n",
        "count-urls": "3 URLs in frontier\n",
        "count-urls -f /1 -k a.test": "1 URLs in frontier\n",
        f"get-url-status -u {A1}": f"{A1};5\n",
        f"get-url-status -u {B1} -c other -k k": f"{B1};1800000000\n",
    }.items():
        assert uf(*line.split()) == (expected, ""), line
    assert uf("get-url-status", "-u", "https://c.test/", expect=1) == ("URL is not in frontier: https://c.test/\n", "")


def test_the_changing_commands(uf, filled):
    for line, expected in [
        ("set-active false", "Active: false\n"),
        ("get-active", "Active: false\n"),
        ("set-active", "Active: true\n"),
        ("set-crawl-limit -k a.test -l 1 --local", ""),
        ("get-urls -c DEFAULT -k a.test", ""),
        ("set-log-level -p some.package", "Set log level for some.package to DEBUG\n"),
        ("purge-urls -d 1", "Purged 0 URLs in frontier\n"),
        ("purge-urls -d 0 -k b.test", "Purged 1 URLs in frontier\n"),
        ("delete-queue -k a.test", "2 URLs deleted\n"),
        ("delete-crawl -c other", "1 URLs deleted\n"),
    ]:
        assert uf(*line.split()).out == expected, line


def test_get_urls_takes_one_url_from_any_crawl_unless_told_otherwise(uf, filled):
    result = uf("get-urls")
    assert (
        result.out == f'{{"url":"{A1}","key":"a.test","metadata":{{"depth":{{"values":["1"]}}}},"crawlID":"DEFAULT"}}\n'
    )
    assert re.fullmatch(r"Total time: \d+ msec\n", result.err)
    assert [json.loads(line)["key"] for line in uf("get-urls", "-q", 0, "-m", 0).out.splitlines()] == ["b.test", "k"]


def test_output_files_get_every_page_of_queues_but_one_page_of_urls(uf, filled, tmp_path):
    uf("list-queues", "-n", 1, "-o", tmp_path / "queues")
    assert (tmp_path / "queues").read_text() == "a.test\nb.test\n"
    uf("list-urls", "-n", 1, "-j", "-p", "-o", tmp_path / "page.gz")
    assert json.loads((tmp_path / "page.gz").read_text())["known"]["refetchableFromDate"] == "5"


def test_control_characters_do_not_reach_the_terminal(uf, remote):
    remote.put(known("x\x1b[2J\n\x9b\u202e", 5))
    escaped = r"x\u001b[2J\u000a\u009b\u202e"
    assert (uf("list-urls").out, uf("list-queues").out) == (f"{escaped};5\n", f"{escaped}\n")
    assert uf("dump-urls").out[:-1].isprintable()


@pytest.mark.parametrize("options", ["", "-b 2", "-t 3 -w 1", "-t 0 -w 0 -b 100", "-t 2 -b 1"])
def test_put_urls_counts_the_answers_and_reports_bad_lines(uf, remote, file, options):
    items = [f'{{"known":{{"info":{{"url":"{B1}"}}}}}}', f'{{"discovered":{{"info":{{"url":"{A1}","key":"k"}}}}}}']
    result = uf("put-urls", "-f", file(A1, "", "{oops", A2, A1, "{}", *items), "-c", "mine", *options.split())
    assert summary(result) == (6, 6, 4, 2, 0)
    assert result.err.splitlines()[::2] == ["Invalid input line 3"]
    assert (remote.urls(crawlID="mine"), remote.urls()) == ([A1, A2], [B1, A1])


def test_batches_are_cut_before_they_outgrow_a_message(uf, file):
    assert summary(uf("put-urls", "-b", 1000, "-f", file(*[A1 + "x" * 200_000] * 90, A1))) == (91, 91, 1, 90, 0)


def test_what_comes_before_unreadable_text_is_sent(uf, remote, tmp_path):
    (tmp_path / "urls").write_bytes(f"{A1}\n\xe9\n{A2}".encode("latin-1"))
    result = uf("put-urls", "-b", 10, "-f", tmp_path / "urls", expect=1)
    assert result.err == f"Error while reading {tmp_path / 'urls'}: line 2 is not valid UTF-8\n"
    assert (summary(result), remote.urls()) == ((1, 1, 1, 0, 0), [A1])


@pytest.mark.parametrize("threads", [1, 4])
def test_a_dump_survives_deletion_and_import(uf, filled, remote, tmp_path, threads, monkeypatch):
    monkeypatch.setattr("frontier.client.dump.QUEUE_PAGE", 7)
    monkeypatch.setattr("frontier.client.dump.PROGRESS_EVERY", 100)
    remote.put_batch(f"https://{number % 20}.test/é{number}" for number in range(150))
    path = tmp_path / "dump.gz"
    report = uf("dump-urls", "-o", path, "-t", threads).err
    assert ("153 URLs dumped" if threads == 1 else "22 queues to dump") + " for crawl DEFAULT\n" in report
    assert "100 URLs dumped so far...\n" in report
    assert re.search(r"Total: 154 URLs dumped in \d+ msec\n\Z", report)
    before = [list(remote.ListURLs(wire.ListUrlParams(crawlID=crawl, size=999))) for crawl in ("DEFAULT", "other")]
    for crawl in "DEFAULT", "other":
        uf("delete-crawl", "-c", crawl)
    assert summary(uf("put-urls", "-f", path, "-t", threads)) == (154, 154, 154, 0, 0)
    assert [list(remote.ListURLs(wire.ListUrlParams(crawlID=crawl, size=999))) for crawl in ("", "other")] == before
    assert sorted(uf("dump-urls").out.splitlines()) == sorted(gzip.decompress(path.read_bytes()).decode().splitlines())


def test_without_put_discovered_urls_go_singly_and_failures_are_only_counted(command, file):
    names = []

    def put(items, context):
        for item in items:
            names.append(item.ID)
            yield wire.AckMessage(ID="anything", status=FAIL)

    with other_server(PutURLs=put) as server:
        result = command(*server, "put-urls", "-f", file(A1, A2), "-b", 5)
    assert result.err == "Server does not support PutDiscovered - sending the URLs individually\n"
    assert (summary(result), names) == ((2, 2, 0, 0, 2), [f"DEFAULT_{A1}", f"DEFAULT_{A2}"])


def test_batches_are_numbered_from_1_after_the_probe(command, file):
    seen = []

    def put(batches, context):
        for batch in batches:
            seen.append((batch.ID, len(batch.items)))
            yield wire.BatchAck(ID=batch.ID, statuses=[0] * len(batch.items))

    with other_server(PutURLs=lambda items, _: iter(list(items)), PutDiscovered=put) as server:
        command(*server, "put-urls", "-f", file(A1, A2, B1), "-b", 2)
    assert seen == [("probe", 0), ("1", 2), ("2", 1)]


def test_the_window_holds_progress_is_shown_and_a_broken_stream_is_reported(command, file, monkeypatch):
    monkeypatch.setattr("frontier.client.put.PROGRESS_SECONDS", 0.05)

    def put(items, context):
        next(items)
        yield wire.AckMessage()
        for _ in range(3):
            next(items)
        time.sleep(0.5)
        context.abort(grpc.StatusCode.INTERNAL, "broken")

    with other_server(PutURLs=put) as server:
        result = command(*server, "put-urls", "-f", file(*[A1] * 50), "-w", 3, expect=1)
    assert summary(result) == (4, 1, 1, 0, 0)
    assert re.search(r"^Acked: 1 - OPS over the last 0.05 sec: \d+\.\d\d$", result.out, re.MULTILINE)
    assert result.err.splitlines() == [
        "Error while sending the URLs: INTERNAL: broken",
        "The connection to the Frontier failed, 3 URLs out of 4 sent were not confirmed",
    ]


def test_a_dump_that_breaks_off_says_so_and_leaves_a_valid_file(command, tmp_path):
    def listing(request, context):
        yield known(A1, 5)
        context.abort(grpc.StatusCode.INTERNAL, "broken")

    with other_server(ListURLs=listing) as server:
        result = command(*server, "dump-urls", "-c", "x", "-o", tmp_path / "dump.gz", expect=1)
    assert result.err.endswith("INTERNAL: broken\nThe dump is incomplete\n")
    assert json.loads(gzip.decompress((tmp_path / "dump.gz").read_bytes()))["known"]["info"]["url"] == A1


def test_failures_exit_with_1_and_a_message(uf, tmp_path):
    missing = tmp_path / "no" / "file"
    assert uf("put-urls", "-f", missing, expect=1) == (
        "",
        f"Error while reading {missing}: No such file or directory\n",
    )
    assert uf("dump-urls", "-o", missing, expect=1).err.startswith(f"Error while writing {missing}")
    assert "no queue 'unknown'" in uf("set-crawl-limit", "-k", "unknown", expect=1).err
    assert "PERMISSION_DENIED" in uf("delete-crawl", "-c", "zonewatch:1", expect=1).err


def test_it_connects_before_it_touches_a_file(command, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        result = command("--host", "127.0.0.1", "-p", port, "dump-urls", "-o", tmp_path / "dump", expect=1)
    assert result.err.startswith(f"Cannot connect to the Frontier at 127.0.0.1:{port}: ")
    assert not (tmp_path / "dump").exists()


@pytest.mark.parametrize(
    "line",
    [
        "",
        "-p 70000 get-stats",
        "purge-urls",
        "list-urls -n -1",
        "set-active maybe",
        "set-log-level -p x -l debug",
        "--tls-cert x get-stats",
        "serve -p 0 --tls-client-ca x",
    ],
)
def test_wrong_usage_exits_with_2(command, line):
    assert command(*line.split(), expect=2).err


def test_help_and_version(command):
    assert all(name in command("-h").out for name in arguments.COMMANDS)
    assert "--in-flight" in command("put-urls", "--help").out
    assert command("-V").out == command("--version").out != ""


def test_a_missing_extra_is_explained(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc", None)
    assert "pip install 'zonewatch[frontier]'" in command("serve", "-p", "0", expect=1).err
