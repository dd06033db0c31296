import pytest

from classification.classifiers.mail_software import MailSoftware, classify
from classification.results import CouldNotTell
from tests.classification.classifiers.mail_facts import listed, server


@pytest.mark.parametrize(
    ("banner", "product", "version"),
    [
        ("mx.a.test ESMTP Postfix (Debian/GNU)", "postfix", None),
        ("postfix.a.test ESMTP Exim 4.97.1 Mon, 06 Jan 2025 10:00:00 +0000", "exim", "4.97.1"),
        ("mx.a.test ESMTP Sendmail 8.17.1/8.17.1; Mon, 6 Jan 2025", "sendmail", "8.17.1"),
        ("mx.a.test Microsoft ESMTP MAIL Service ready at Mon, 6 Jan 2025", "exchange", None),
        ("mx.a.test Microsoft ESMTP MAIL Service, Version: 10.0.17763.1 ready", "iis", "10.0.17763.1"),
        ("mx.a.test ESMTP Service (HCL Domino Release 12.0.2) ready", "domino", "12.0.2"),
        ("exim.a.test ESMTP", None, None),
        ("", None, None),
    ],
)
def test_banners(banner, product, version):
    assert classify(listed(server(banner=(banner,)))) == MailSoftware(product, version)


def test_a_private_extension_betrays_a_quiet_server():
    assert classify(listed(server(banner=("ready",), extensions=("X-EXPS GSSAPI NTLM",)))).product == "exchange"


def test_the_most_preferred_working_server_counts():
    down, up = server(code=None), server(banner=("hello", "ESMTP Exim 4.96"))
    assert classify(listed(down, up, server(banner=("ESMTP Postfix",)))).product == "exim"
    with pytest.raises(CouldNotTell):
        classify(listed(down))
