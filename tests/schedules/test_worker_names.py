from schedules.operations import hosts


def test_containers_with_one_process_id_on_one_host_are_two_workers(db, monkeypatch):
    for container, queues in (("0a1b2c", "control"), ("3d4e5f", "web")):
        monkeypatch.setattr("socket.gethostname", lambda name=container: name)
        hosts.heartbeat(queues, 2)
    assert sorted(worker.queues for worker in hosts.live_workers()) == ["control", "web"]
