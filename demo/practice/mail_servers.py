"""SMTP servers that greet, list their extensions and start TLS. They take no mail."""

import ssl
from collections.abc import Mapping
from functools import partial
from time import sleep, time

from demo.practice.authority import Authority
from demo.practice.domains import Misbehaviour, PracticeMail
from demo.practice.logs import MailCommand
from demo.practice.network import Peer


def _usual_reply(mail: PracticeMail, verb: str, tls: bool) -> bytes:
    offers_tls = mail.starttls and not tls
    if verb == "EHLO":
        lines = [mail.host, "PIPELINING", "SIZE 10240000", *(["STARTTLS"] if offers_tls else [])]
        return "".join(f"250-{line}\r\n" for line in lines).encode() + b"250 8BITMIME\r\n"
    if verb == "HELO":
        return f"250 {mail.host}\r\n".encode()
    if verb == "STARTTLS" and offers_tls:
        return b"220 2.0.0 Ready to start TLS\r\n"
    return b"221 2.0.0 Bye\r\n" if verb == "QUIT" else b"502 5.5.1 Not implemented\r\n"


class MailServers:
    def __init__(self, authority: Authority) -> None:
        self.commands: list[MailCommand] = []
        self.hosts: Mapping[str, PracticeMail] = {}
        self._authority = authority

    def serve(self, peer: Peer) -> None:
        mail = next((each for each in self.hosts.values() if peer.address in each.addresses), None)
        if mail is None or peer.port not in mail.ports:
            peer.misbehave(Misbehaviour.RESET)
            return
        certificate = partial(self._certificate, mail, peer.address)
        if peer.port == 465:
            peer.start_tls(certificate)
        peer.send(mail.teaser)
        sleep(mail.pause)
        reply = f"220 {mail.host} ESMTP Postfix\r\n".encode() if mail.banner is None else mail.banner
        verb = ""
        while not isinstance(reply, Misbehaviour):
            peer.send(reply)
            if verb == "STARTTLS" and reply.startswith(b"220"):
                peer.start_tls(certificate)
            if verb == "QUIT" or not (line := peer.read_line()):
                return
            word, _, argument = line.decode("latin-1").strip().partition(" ")
            verb = word.upper()
            self.commands.append(MailCommand(time(), peer.address, peer.port, verb, argument, peer.tls))
            reply = mail.replies.get(verb, _usual_reply(mail, verb, peer.tls))
        peer.misbehave(reply, b"220-and there is more\r\n")

    def _certificate(self, default: PracticeMail, address: str, name: str) -> ssl.SSLContext | None:
        mail = self.hosts[name] if name in self.hosts and address in self.hosts[name].addresses else default
        return self._authority.context(mail.cert, (mail.host,)) if mail.cert else None
