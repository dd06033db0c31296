from types import SimpleNamespace

from core import progress


def test_the_estimate_leaves_out_the_wait_for_the_first_results(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(progress, "time", clock)
    now = 0
    line = progress.Progress()
    now = 200
    line.show(0, 3300, 3300)
    now = 210
    line.show(300, 3300, 3000)
    assert capsys.readouterr().err.splitlines() == [
        "0 of 3,300 done, 3,300 under way, 3 min so far",
        "300 of 3,300 done, 3,000 under way, 4 min so far, 30 a second, about 2 min left",
    ]
