from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from django.db import connection
from django.utils import timezone

from demo.practice import PracticeDomain, PracticeMail
from frontier.gate import DatabaseGate
from scans.observations import SharedStore
from scans.probes.smtp.probe import probe_smtp
from tests.scans.probes.smtp.test_probe import ALL_PORTS, target
from tests.support.probes import run_to_end


@pytest.mark.django_db(transaction=True)
def test_workers_that_share_only_the_database_measure_each_server_once(practice, practice_context):
    practice.add(PracticeDomain("a.test", mail=[PracticeMail(f"mx{n}.a.test", ports=ALL_PORTS) for n in range(5)]))
    targets = [target({mail.host: mail.addresses}, mail.host) for mail in practice.domains["a.test"].mail]
    cycle = timezone.now()

    def work(_):
        context = replace(practice_context, gate=DatabaseGate(address_rate=20), shared=SharedStore("smtp", cycle))
        try:
            return [outcomes[-1] for outcomes in run_to_end(probe_smtp, context, targets).values()]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(work, range(4))
    assert others == [first] * 3
    assert all(done.facts["smtp"].sessions(587)[0].tls.verdict == "valid" for done in first)
    assert len(practice.connections) == 15
