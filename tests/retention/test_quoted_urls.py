"""A crawled URL is content, in a notice, a digest and a hand-over too."""

import json
from datetime import timedelta

from django.utils import timezone

from abuse import digests, handover, notices, verdicts
from abuse.models import Disclosure, Notice, Recipient, Registrar
from retention.purge import purge
from tests.abuse.test_cases import crawl
from tests.support.sites import BAKERY, PHISHING


def test_messages_keep_the_site_and_lose_the_path(scan_site, mail_server, time_machine, content_store):
    time_machine.move_to(timezone.now(), tick=False)
    crawl(scan_site("a.test", BAKERY), "https://www.a.test/deep.php?id=7&to=http://b.test/deep", PHISHING)
    (case,) = verdicts.decide_domains(["a.test"], "confirmed", "analyst")
    time_machine.shift(timedelta(days=20))
    notices.queue(case, "analyst")
    digests.queue(Registrar.objects.create(name="Registrar One", address="abuse@one.test"), "analyst")
    for format in Recipient.Format:
        handover.queue(case, Recipient.objects.create(name=format, format=format), "Law", "analyst")

    def texts():
        assert purge("test").error == ""
        return [Notice.objects.get(case=case).body, *Disclosure.objects.order_by("pk").values_list("what", flat=True)]

    assert ["deep" in text for text in texts()] == [True] * (2 + len(Recipient.Format))
    time_machine.shift(timedelta(days=10))
    body, line, *events = after = texts()
    assert ["deep" in text for text in after] == [False] * (2 + len(Recipient.Format))
    assert "hxxps[://]www[.]a[.]test/\n" in body and line.endswith("at hxxps[://]www[.]a[.]test/")
    assert all('"https://www.a.test/"' in event and json.loads(event) for event in events)
