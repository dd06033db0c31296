import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from abuse import mail
from crawlerproject.mail_server import MailServer
from demo.practice.authority import Authority
from tests.fixtures.desk import Mailbox
from tests.support.servers import free_port


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize(("scheme", "option"), [("smtp+starttls", "tls_context"), ("smtps", "ssl_context")])
def test_mail_goes_over_verified_tls_after_a_login(scheme, option, settings, tmp_path, monkeypatch):
    authority, mailbox, logins = Authority(tmp_path), Mailbox(), []

    def log_in(server, session, envelope, mechanism, given):
        logins.append((given.login, given.password))
        return AuthResult(success=True)

    options = {option: authority.context("valid", ("localhost",)), "authenticator": log_in, "auth_require_tls": False}
    server = Controller(mailbox, hostname="127.0.0.1", port=free_port(), server_hostname="mail.test", **options)
    server.start()
    settings.ZONEWATCH_SMTP = MailServer(scheme, "localhost", server.port, "desk", "word")
    settings.ZONEWATCH_MAIL_FROM = "Régistre <abuse@registry.test>"
    try:
        with pytest.raises(mail.NotSent, match="certificate verify failed"):
            mail.send("holder@bänk.test", "Für Sie", "Grüße\n.\n")
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.bundle))
        mail.send("holder@bänk.test", "Für Sie", "Grüße\n.\n")
    finally:
        server.stop()
    [message] = mailbox.received
    assert (logins, mailbox.recipients) == ([(b"desk", b"word")], [["holder@xn--bnk-qla.test"]])
    assert (message["Subject"], message.get_content().splitlines()) == ("Für Sie", ["Grüße", "."])
