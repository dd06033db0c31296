"""`frontier serve` as a process: killed, side by side with another, and with a client that is not ours."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from django.db import connection

from frontier.protocol import urlfrontier_pb2 as wire
from tests.frontier.url_frontier.remote import OK, Remote, discovered, grpc, known, start_server
from tests.support.installation import ROOT
from tests.support.servers import program


def test_what_was_acknowledged_survives_kill_9_and_so_do_the_settings(installation):
    server = start_server(installation)
    hosts = ["blocked", "delayed", "default", "limited", "leased", "free"]
    with Remote(server.port) as remote:
        remote.put(*(known(f"https://{host}/", 5, depth=["1"]) for host in hosts), known("https://limited/done", 0))
        remote.SetDelay(wire.QueueDelayParams(delay_requestable=9999))
        for key, delay in {"delayed": 9999, "leased": 0, "free": 0}.items():
            remote.SetDelay(wire.QueueDelayParams(key=key, delay_requestable=delay))
        for key, seconds in {"delayed": 1, "default": 1, "free": 1, "leased": 9999}.items():
            assert remote.get(key=key, delay_requestable=seconds)
        served = time.time()
        remote.BlockQueueUntil(wire.BlockQueueParams(key="blocked", time=2**40))
        remote.SetCrawlLimit(wire.CrawlLimitParams(key="limited", limit=1))
        remote.SetActive(wire.Active(state=False))
        before = list(remote.ListURLs(wire.ListUrlParams()))

        acknowledged = set()
        with pytest.raises(grpc.RpcError):
            for ack in remote.PutURLs(discovered(f"https://a.test/{n}", crawl="stream") for n in count()):
                assert ack.status == OK
                acknowledged.add(ack.ID)
                if len(acknowledged) == 500:
                    server.kill()
    server.wait()

    server = start_server(installation)
    with Remote(server.port) as remote:
        assert set(remote.urls(crawlID="stream", size=10**6)) >= acknowledged
        assert list(remote.ListURLs(wire.ListUrlParams())) == before
        assert not remote.GetActive(wire.Local()).state
        remote.SetActive(wire.Active(state=True))
        time.sleep(max(0, served + 2 - time.time()))
        assert remote.get(crawlID="DEFAULT") == ["https://free/"]

    assert "the port is taken" in installation.run("frontier", "serve", "-p", server.port, expect=1).stderr
    # The client opens no database, and shows dates in the user's time zone.
    installation.env |= {"ZONEWATCH_DATABASE_URL": f"postgresql:///none?host={installation.folder}", "TZ": "XYZ-9"}
    result = installation.run("frontier", "-p", server.port, "get-url-status", "-p", "-u", "https://free/")
    assert (result.stdout, result.stderr) == ("https://free/;1970-01-01T09:00:05\n", "")
    server.terminate()
    assert server.wait() == 0
    assert len(server.err.read_text().splitlines()) == 1


@pytest.mark.full
def test_two_nodes_list_each_other_and_never_lease_one_url_twice(installation):
    servers = [start_server(installation) for _ in range(2)]
    urls = [f"https://{host}.test/{path}" for host in range(300) for path in range(4)]
    with Remote(servers[0].port) as first, Remote(servers[1].port) as second, ThreadPoolExecutor(6) as pool:
        names = sorted(f"localhost:{server.port}" for server in servers)
        assert first.ListNodes(wire.Empty()).values == second.ListNodes(wire.Empty()).values == names
        first.SetDelay(wire.QueueDelayParams(delay_requestable=0))
        remotes = [first, second] * 3
        puts = list(pool.map(Remote.put_batch, remotes, [urls, urls[::-1]] * 3))
        assert sorted(status for statuses in puts for status in statuses) == [0] * 1200 + [1] * 6000

        def crawl(remote):
            mine = []
            while remote.stats()[0]:
                leased = remote.get(max_queues=7, max_urls_per_queue=3, delay_requestable=9999)
                assert remote.put(*(known(url, 0) for url in leased)) == [OK] * len(leased)
                mine += leased
                time.sleep(0 if leased else 0.1)
            return mine

        assert sorted(url for mine in pool.map(crawl, remotes) for url in mine) == sorted(urls)
        assert second.stats() == (0, 0, 1200, 300)
        servers[1].terminate()
        servers[1].wait()
        assert first.ListNodes(wire.Empty()).values == [f"localhost:{servers[0].port}"]


@pytest.mark.full
def test_grpcurl_puts_gets_and_lists_urls(frontier_node):
    def call(name, *requests):
        command = [program("grpcurl"), "-plaintext", "-import-path", ROOT / "frontier/protocol"]
        command += ["-proto", "urlfrontier.proto", "-emit-defaults", "-d", "@"]
        command += [f"127.0.0.1:{frontier_node.port}", f"urlfrontier.URLFrontier/{name}"]
        text = "".join(map(json.dumps, requests))
        output = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
        return json.loads("[" + output.replace("}\n{", "},{") + "]")

    info = {"url": "https://a.test/", "key": "a.test", "metadata": {"depth": {"values": ["1"]}}, "crawlID": "DEFAULT"}
    acks = call("PutURLs", {"discovered": {"info": info}, "ID": "1"}, {"discovered": {"info": info}, "ID": "2"})
    assert acks == [{"ID": "1", "status": "OK"}, {"ID": "2", "status": "SKIPPED"}]
    assert call("PutDiscovered", {"ID": "3", "items": [{"url": "https://b.test/"}]}) == [
        {"ID": "3", "statuses": ["OK"]}
    ]
    assert call("GetURLs", {"max_queues": 1}) == [info]
    assert [item["known"]["info"]["url"] for item in call("ListURLs", {})] == ["https://a.test/", "https://b.test/"]


@pytest.mark.full
def test_a_node_goes_on_after_the_database_has_dropped_its_connections(remote, monkeypatch):
    monkeypatch.setattr("frontier.service.database._TRUSTED_IDLE_SECONDS", 0)
    remote.put("https://a.test/")
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
               WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'"""
        )
        assert cursor.fetchall()
    assert (remote.put("https://b.test/"), remote.count()) == ([OK], 2)
