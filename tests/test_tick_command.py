from demo.practice import PracticeDomain, PracticeMail
from tests.test_drill import load


def test_a_tick_scans_what_is_due_and_ends(practising, practice):
    domains = [PracticeDomain("a.test", mail=[PracticeMail()]), PracticeDomain("b.test")]
    practice.add(*domains)
    load(practising, domains)
    done = practising.run("tick")
    assert "Scanned 2 domains" in done.stdout
    assert "Traceback" not in done.stderr
