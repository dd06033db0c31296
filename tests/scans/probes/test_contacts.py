import random

from scans.probes.contacts import SAMPLE_SIZE, Contact, Server, diagnose, spread


def contact(network, number, reception, site=None):
    return Contact(Server(f"10.{network}.0.{number}", 25, f"mx.{site or f's{network}-{number}'}.test"), reception, 0)


def test_one_provider_that_is_down_is_not_our_outage():
    provider = [contact(0, number, "unconnected") for number in range(15)]
    assert not diagnose([*provider, *(contact(network, 1, "answered") for network in range(1, 6))], [])
    named_alike = [contact(0, number, "unconnected", "provider") for number in range(15)]
    assert not diagnose([*named_alike, contact(1, 1, "answered")], [])


def test_one_domain_with_many_dead_servers_is_not_our_outage():
    servers = [contact(network, 1, "unconnected").server for network in range(20)]
    assert not diagnose([], [Contact(server, "unconnected", 0, "a.test") for server in servers])


def test_a_new_installation_that_most_servers_refuse_has_an_outage():
    refusing = [contact(network, 1, "refused") for network in range(10)]
    assert diagnose([], [*refusing, contact(20, 1, "answered")])
    assert not diagnose([], [*refusing, *(contact(network, 2, "answered") for network in range(30))])


def test_a_sample_tells_a_block_from_everyday_failures():
    def outages(failing):
        rng = random.Random(1)
        samples = (
            [contact(n, 1, "refused" if rng.random() < failing else "answered") for n in range(SAMPLE_SIZE)]
            for _ in range(200)
        )
        return sum(bool(diagnose(sample, [])) for sample in samples)

    assert outages(0.04) == 0
    assert outages(0.6) >= 198


def test_networks_take_turns_in_a_sample():
    servers = [contact(0, number, "answered").server for number in range(50)] + [contact(1, 1, "answered").server]
    assert servers[-1] in spread(servers)[:2]
    assert len(spread(servers)) == len(servers)
