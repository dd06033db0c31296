"""A throwaway Dovecot on loopback. It needs root, as CI has."""

import imaplib
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from email.message import Message

from demo.practice.authority import Authority
from tests.support.servers import Server, free_port, program, wait_until

USER, PASSWORD = "abuse", "wörd"

_CONFIGURATION = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{certificate}
ssl_key = <{key}
auth_failure_delay = 0
mail_location = maildir:{folder}/mail
mail_fsync = never
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid=nobody gid=nogroup home={folder}/mail
}}
service anvil {{
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


class Dovecot(Server):
    """Has one user. Its certificate is for `localhost`, from the authority in `bundle`."""

    stop_signal = signal.SIGTERM

    def __init__(self):
        super().__init__()
        self.tls_port = free_port()
        self.folder.chmod(0o755)
        (self.folder / "mail").mkdir()
        shutil.chown(self.folder / "mail", "nobody", "nogroup")
        authority = Authority(self.folder)
        self.bundle = authority.bundle
        authority.context("valid", ("localhost",))
        both = self.folder / "server.pem"
        values = {"certificate": both, "key": both, "password": PASSWORD} | vars(self)
        (self.folder / "dovecot.conf").write_text(_CONFIGURATION.format(**values))

    @property
    def url(self):
        """The value of ZONEWATCH_IMAP_URL."""
        return f"imap://{USER}:{PASSWORD}@127.0.0.1:{self.port}/INBOX"

    def start(self):
        command = [program("dovecot"), "-F", "-c", self.folder / "dovecot.conf"]
        self.process = subprocess.Popen(command, start_new_session=True)
        wait_until(self._listens, "dovecot")

    def _listens(self):
        assert self.process.poll() is None, "dovecot has stopped"
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def client(self):
        client = imaplib.IMAP4("127.0.0.1", self.port, timeout=60)
        client.authenticate("PLAIN", lambda _: f"\0{USER}\0{PASSWORD}".encode())
        return client

    def deliver(self, message, folder="INBOX"):
        """Puts a mail in the mailbox, dated by the test's clock."""
        source = message.as_bytes() if isinstance(message, Message) else message
        with self.client() as client:
            assert client.append(folder, None, time.time(), source)[0] == "OK"
