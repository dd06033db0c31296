import pytest

from classification.classifiers.mail_mx_hosts import classify
from classification.results import CouldNotTell
from scans.probes.dns.facts import Answer, DnsFacts, HostAddresses, Mx


def with_host(a, aaaa):
    return DnsFacts("ok", mx=(Mx(10, "mx.a.test"),), hosts={"mx.a.test": HostAddresses(a, aaaa)})


@pytest.mark.parametrize("status", ["nxdomain", "nodata", "cname_loop"])
def test_a_host_without_an_address(status):
    (finding,) = classify(with_host(Answer(status), Answer(status))).findings
    assert finding.code == "mail.mx_unresolvable"
    assert "mx.a.test" in finding.message


@pytest.mark.parametrize(
    "dns",
    [
        with_host(Answer("timeout"), Answer("ok", ("2001:db8::1",))),
        DnsFacts("ok", mx=(Mx(0, "."),)),
        DnsFacts("ok", {"MX": Answer("nodata")}),
        DnsFacts("nxdomain"),
    ],
)
def test_nothing_is_wrong(dns):
    assert classify(dns).findings == ()


@pytest.mark.parametrize("dns", [with_host(Answer("timeout"), Answer("nodata")), DnsFacts("unreachable")])
def test_a_failed_lookup_proves_nothing(dns):
    with pytest.raises(CouldNotTell):
        classify(dns)
