import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from frontier import queues
from frontier.models import Queue
from frontier.queues import Entry

CRAWLS, QUEUES = "/admin/frontier/queuedcrawl/", "/admin/frontier/queue/"
HOSTILE = "<script>alert(1)</script>&x"


@pytest.fixture(autouse=True)
def filled(db):
    entries = [Entry(f"https://host{host}.test/{path}", due=path * 5) for host in range(3) for path in range(3)]
    queues.put([*entries, Entry(HOSTILE, HOSTILE, HOSTILE, due=2**63), Entry("https://a.test/", crawl="zonewatch:1")])


def keys(response):
    return [queue.key for queue in response.context["cl"].result_list]


def test_crawls_are_listed_with_their_totals_which_stop_at_a_cap(admin_client, monkeypatch):
    response = admin_client.get(CRAWLS)
    assert [str(crawl) for crawl in response.context["cl"].result_list] == [HOSTILE, "DEFAULT", "zonewatch:1"]
    assert 'field-active_urls">6<' in response.text
    monkeypatch.setattr("frontier.admin.queues.COUNT_LIMIT", 2)
    assert 'field-active_urls">at least 4<' in admin_client.get(CRAWLS).text


def test_queues_are_narrowed_by_crawl_and_by_the_start_of_the_key(admin_client):
    assert keys(admin_client.get(QUEUES, {"crawl": "zonewatch:1"})) == ["a.test"]
    assert keys(admin_client.get(QUEUES, {"q": "host1"})) == ["host1.test"]
    assert keys(admin_client.get(QUEUES, {"q": "host", "crawl": "zonewatch:1"})) == []


def test_the_list_of_queues_reads_no_urls_and_counts_no_further_than_its_cap(admin_client):
    with CaptureQueriesContext(connection) as captured:
        admin_client.get(QUEUES)
    statements = [query["sql"] for query in captured if "frontier_queue" in query["sql"]]
    assert not any("frontier_queuedurl" in statement for statement in statements)
    assert ["LIMIT 10000" in statement for statement in statements if "COUNT" in statement] == [True]


def test_a_queues_page_shows_its_state_and_next_urls(admin_client):
    queues.lease("DEFAULT", "host0.test", max_per_queue=1)
    queues.block_until("DEFAULT", "host0.test", 4_000_000_000)
    response = admin_client.get(f"{QUEUES}{Queue.objects.get(key='host0.test').pk}/change/")
    assert "blocked until 2096-10-02 07:06:40 UTC" in response.text
    assert [(url[-1], bool(leased)) for url, _, leased in response.context["next_urls"]] == [("1", True), ("2", False)]


def test_what_clients_sent_stays_text(admin_client):
    pk = Queue.objects.get(key=HOSTILE).pk
    for path, query in (CRAWLS, {}), (QUEUES, {"crawl": HOSTILE}), (f"{QUEUES}{pk}/change/", {}):
        page = admin_client.get(path, query).text
        assert "&lt;script&gt;alert" in page and "<script>alert" not in page


def test_nothing_can_be_changed(admin_client):
    pk = Queue.objects.first().pk
    for path in f"{QUEUES}add/", f"{QUEUES}{pk}/change/", f"{QUEUES}{pk}/delete/", f"{CRAWLS}{pk}/delete/":
        assert admin_client.post(path, {"post": "yes", "key": "x"}).status_code == 403
