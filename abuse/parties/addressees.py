"""Finds the address and the languages of each party to a domain."""

from dataclasses import dataclass, replace

from abuse import case_urls, mail
from abuse.models import Case, CaseUrl, NoticeSettings, Registrar
from abuse.models.notices import Party
from abuse.parties import hosters, languages
from scans.models import Domain, Registration


@dataclass(frozen=True, slots=True)
class Addressee:
    party: str
    email: str = ""
    name: str = ""
    languages: tuple[str, ...] = ()  # those that it reads, the best first
    urls: tuple[CaseUrl, ...] = ()  # those to tell it of
    ip_addresses: tuple[str, ...] = ()  # a hoster's
    problem: str = ""  # why it cannot be written to
    is_transient: bool = False  # the problem may pass by itself

    @property
    def title(self) -> str:
        """Names it without its address, which not every user may see."""
        return f"{Party(self.party).label} {self.name}".strip()


def _languages(country: str) -> tuple[str, ...]:
    default = NoticeSettings.objects.get().language
    return (*(languages.of_country(country, default) if country else ()), default)


def holder(domain: Domain) -> Addressee:
    if not domain.contact:
        return Addressee(Party.HOLDER, problem="The registry has no contact for this domain.")
    if not mail.mailbox(domain.contact):
        return Addressee(Party.HOLDER, problem="The domain's contact is not one plain e-mail address.")
    country = Registration.objects.filter(domain=domain).values_list("holder_country", flat=True).first()
    return Addressee(Party.HOLDER, domain.contact, languages=_languages(country or ""))


def _technical_contact(domain: Domain) -> Addressee:
    registration = Registration.objects.filter(domain=domain).first()
    if not registration or not registration.tech_contact:
        return Addressee(Party.TECH, problem="The registry has no technical contact for this domain.")
    if not mail.mailbox(registration.tech_contact):
        return Addressee(Party.TECH, problem="The technical contact is not one plain e-mail address.")
    if registration.tech_contact.casefold() == domain.contact.casefold():
        return Addressee(Party.TECH, problem="The technical contact has the holder's address.")
    return Addressee(Party.TECH, registration.tech_contact, languages=_languages(registration.holder_country))


def languages_of(registrar: Registrar) -> tuple[str, ...]:
    return (registrar.language, *_languages(""))


def _registrar(domain: Domain) -> Addressee:
    if not domain.registrar:
        return Addressee(Party.REGISTRAR, problem="The domain's registrar is not known.")
    if not (registrar := Registrar.objects.filter(name=domain.registrar).first()):
        return Addressee(Party.REGISTRAR, problem="The domain's registrar has no address under Registrars.")
    return Addressee(Party.REGISTRAR, registrar.address, registrar.name, languages_of(registrar))


def _hosters(case: Case) -> list[Addressee]:
    """Lists a case's hosters. Each is told only of the URLs that it serves."""
    if not NoticeSettings.objects.get().ask_rdap:
        return [Addressee(Party.HOSTER, problem="An admin has not allowed looking up hosters in RDAP.")]
    answers = {hoster.address: hoster for hoster in hosters.known().filter(domain=case.domain)}
    found: dict[str, Addressee] = {}
    for address, urls in hosters.urls_by_address(case).items():
        hoster = answers.get(address)
        if not hoster or hoster.trouble:
            problem = hoster.trouble if hoster else "RDAP has not been asked yet."
            found[address] = Addressee(Party.HOSTER, name=f"of {address}", problem=problem, is_transient=True)
        elif not hoster.email:
            found[address] = Addressee(Party.HOSTER, name=f"of {address}", problem="RDAP names no abuse contact.")
        else:
            new = Addressee(Party.HOSTER, hoster.email, str(hoster), _languages(hoster.country))
            old = found.get(hoster.email, new)
            found[hoster.email] = replace(old, urls=(*old.urls, *urls), ip_addresses=(*old.ip_addresses, address))
    return list(found.values()) or [Addressee(Party.HOSTER, problem="No address is known to serve a confirmed page.")]


def find(case: Case, party: str) -> list[Addressee]:
    """Lists whom to write to for this party. There is always an entry, which may say why it cannot be reached."""
    if party == Party.HOSTER:
        return _hosters(case)
    finders = {Party.HOLDER: holder, Party.TECH: _technical_contact, Party.REGISTRAR: _registrar}
    addressee = finders[Party(party)](case.domain)
    return [replace(addressee, urls=tuple(case_urls.urls_up(case)))]
