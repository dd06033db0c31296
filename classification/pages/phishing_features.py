"""The features behind the phishing score: what a page asks for, and the lures that it uses."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache, lru_cache

from classification.datafiles import rules
from classification.inputs import Page
from classification.pages.contents import FormField
from classification.pages.disguises import ambiguous_names, disguised_password
from classification.pages.model import Bags
from classification.pages.outline import Outline, host_of
from classification.pages.words import Words, entries, phrases
from scans.probes.names import owner_of

_DEAD_LINKS = ("", "#", "javascript:void(0)", "javascript:void(0);", "javascript:;")
_MAIL_PROVIDERS = frozenset({"gmail", "yahoo", "aol", "hotmail", "outlook", "office365"})
_MIXED_SCRIPTS = re.compile("[a-z][\u0370-\u04ff]|[\u0370-\u04ff][a-z]")
_SAVED_FROM = re.compile(r"<!-- (?:saved from url=\(\d+\)|Mirrored from )(\S{1,200})")
_SCRIPT_ACTION = re.compile(r"(?:\./)?[\w.-]+\.php\b")
_MAX_FIELDS = 40
_LABEL_LENGTH = 30
_GROUPS = {
    "asks": ("password", "card", "identity", "wallet", "account"),
    "says": ("pressure", "document", "wallet", "crypto", "prize", "parcel", "sign_in", "bank", "mail", "sign_up"),
    "uses": ("saved_copy", "stock_login"),
}


@cache
def _imitated_labels() -> frozenset[str]:
    # Every other page links to these, and loads from them.
    everywhere = {"google", "facebook", "instagram", "linkedin", "whatsapp", "apple", "itunes", "amazon", "discord"}
    return frozenset(name.replace(" ", "") for name in entries(rules("phishing")["names"]["imitated"])) - everywhere


@lru_cache(maxsize=1024)
def _is_imitated(host: str) -> bool:
    return not _imitated_labels().isdisjoint(host.split(".")[-3:-1])


def _is_rooted(url: str) -> bool:
    return url.startswith("/") and not url.startswith("//")


def _borrowed(link_hosts: Counter[str], resource_hosts: Counter[str]) -> int:
    """Counts the links to the most linked site, if nothing is loaded from it, as in a saved copy of that site."""
    for host, count in link_hosts.most_common(1):
        if owner_of(host) not in map(owner_of, resource_hosts):
            return count
    return 0


@dataclass(frozen=True)
class PhishingFeatures:
    outline: Outline
    field_words: Words
    asks: dict[str, list[str]]  # by the groups of data/phishing.toml, as are the next two
    says: dict[str, list[str]]
    uses: dict[str, list[str]]
    titled_as: list[str]  # often imitated names in the title, or failing that in the first words
    names: list[str]  # and anywhere in the text
    password_fields: int
    unmasked_password: bool  # it asks for one in a plain text field
    disguised_label: str  # of a field that asks for a password in a spelling that filters miss
    dead_links: int
    saved_from: str

    @property
    def asks_for_secret(self) -> bool:
        return bool(self.password_fields or self.asks.keys() - {"account"})

    def is_candidate(self, is_content: bool) -> bool:
        """Does it ask for or promise anything? A page that does not is no phishing page, however small or odd."""
        if self.asks_for_secret or not is_content:
            return self.asks_for_secret or "wallet" in self.says
        outline = self.outline
        if self.says.keys() - {"sign_up", "sign_in", "bank", "mail"}:
            return True
        if self.titled_as and (self.is_titled_as_a_brand or outline.visible_fields or "sign_in" in self.says):
            return True
        about_access = bool(self.says.keys() & {"sign_in", "bank", "mail"})
        if outline.visible_fields and not any(field.kind == "textarea" for field in outline.fields):
            return about_access or bool(self.names)
        # With nothing to fill in, it can only lead to the next page, and then its title says so.
        return self.has_login_title

    @property
    def is_titled_as_a_brand(self) -> bool:
        """Is a name in its title nothing but a brand's? "Orange" and "Trezor" are ordinary words too."""
        return not ambiguous_names().issuperset(self.titled_as)

    @property
    def has_login_title(self) -> bool:
        """Does its title speak of signing in, of a bank or of mail?"""
        return bool(phrases("phishing", "text").find(self.outline.title_words).keys() & {"sign_in", "bank", "mail"})

    @property
    def has_bait(self) -> bool:
        """Is there anything to deceive with, beyond a plain log-in form?"""
        baits = self.says.keys() - {"sign_in", "sign_up"} or self.asks.keys() - {"account", "password"}
        return bool(baits or self.titled_as or self.saved_from or len(self.mail_providers) >= 2)

    @property
    def own_script(self) -> str:
        """The PHP file in the page's own folder that a form posts to."""
        return next((match[0] for action in self.outline.actions if (match := _SCRIPT_ACTION.match(action))), "")

    @property
    def mail_providers(self) -> list[str]:
        in_text, in_markup = self.outline.words.distinct, self.outline.markup_words.distinct
        return sorted(name for name in _MAIL_PROVIDERS if name in in_text or name in in_markup)

    def bags(self) -> Bags:
        outline = self.outline
        return {
            "text": outline.words,
            "title": outline.title_words,
            "markup": outline.markup_words,
            "links": outline.link_words,
            "fields": self.field_words,
        }

    def measures(self) -> dict[str, float]:
        outline = self.outline
        links = outline.links[:150]
        link_hosts = Counter(filter(None, map(host_of, links)))
        resources = outline.resources[:60]
        resource_hosts = Counter(filter(None, map(host_of, resources)))
        rooted_links = sum(map(_is_rooted, links))
        rooted_resources = sum(map(_is_rooted, resources))
        own_resources = rooted_resources / (len(resources) or 1)
        counts: dict[str, float] = {
            f"{kind}_{group}": len(getattr(self, kind).get(group, ()))
            for kind, groups in _GROUPS.items()
            for group in groups
        }
        return counts | {
            "text_size": outline.text_size,
            "links": len(outline.links),
            "dead_links": self.dead_links / (len(links) or 1),
            "absolute_links": link_hosts.total() / (len(links) or 1),
            "rooted_links": rooted_links / (len(links) or 1),
            "link_hosts": len(link_hosts),
            "resource_hosts": len(resource_hosts),
            "rooted_resources": own_resources,
            "local_resources": 1 - (resource_hosts.total() + rooted_resources) / len(resources) if resources else 0,
            "password_fields": self.password_fields,
            "unmasked_password": self.unmasked_password,
            "visible_fields": len(outline.visible_fields),
            "posts_to_script": bool(self.own_script),
            "posts_to_root": any(action.startswith("/") for action in outline.actions),
            "posts_nowhere": any(action in _DEAD_LINKS for action in outline.actions),
            "has_token": any("csrf" in (name := field.name.lower()) or "token" in name for field in outline.fields),
            "imitated_title": len(self.titled_as),
            "imitated_text": len(self.names),
            "imitated_links": sum(count for host, count in link_hosts.items() if _is_imitated(host))
            / (len(links) or 1),
            "imitated_resources": sum(map(_is_imitated, resource_hosts)),
            "borrowed_links": _borrowed(link_hosts, resource_hosts) / (len(links) or 1) * (1 - own_resources),
            "posts_to_imitated": any(_is_imitated(host_of(action)) for action in outline.actions[:10])
            and not self.own_script,
            "imitated_sign_in": bool(self.names and "sign_in" in self.says and outline.text_size < 1000),
            "message_box": any(field.kind == "textarea" for field in outline.fields),
            "mail_providers": len(self.mail_providers),
            "mixed_scripts": bool(_MIXED_SCRIPTS.search(outline.title_words.lower)),
            "saved_from": bool(self.saved_from),
            "title_size": len(outline.title),
            "description_size": len(outline.meta.get("description", "")),
            "no_index": "noindex" in outline.meta.get("robots", "").lower(),
        }


@lru_cache(maxsize=256)
def _asked_by(label: str) -> frozenset[str]:
    return frozenset(phrases("phishing", "fields").find(Words(label)))


def names_password(label: str) -> bool:
    return "password" in _asked_by(label)


def _disguised_label(outline: Outline, fields: list[FormField]) -> str:
    """Looks before each field, in it, and after it, where a floating label stands."""
    for field in fields:
        after = "".join(outline.pieces[field.place : field.place + 1])[:_LABEL_LENGTH]
        if label := next(filter(disguised_password, (field.before, field.name, after)), ""):
            return label.strip()
    return ""


def _asks_for_secret(field: FormField) -> bool:
    return (
        field.kind == "password"
        or bool(disguised_password(field.before))
        or bool(_asked_by(f"{field.before} {field.name}") - {"account"})
    )


def asking_fields(outline: Outline) -> list[FormField]:
    """Lists the fields that ask for a secret, each after the one before it if that asks for the account."""
    fields = outline.visible_fields
    found = {}
    for at, field in enumerate(fields):
        if _asks_for_secret(field):
            if at and "account" in _asked_by(f"{fields[at - 1].before} {fields[at - 1].name}"):
                found[at - 1] = fields[at - 1]
            found[at] = field
    return list(dict.fromkeys(found.values()))


def phishing_features(page: Page, outline: Outline | None = None) -> PhishingFeatures:
    """Extracts a page's phishing features, from its own outline or from the one given."""
    outline = outline or page.outline
    fields = outline.visible_fields
    if len(fields) > _MAX_FIELDS:  # those that matter must not be crowded out
        fields = list(dict.fromkeys(asking_fields(outline) + fields))[:_MAX_FIELDS]
    field_words = Words(" ".join(f"{field.before} {field.name}" for field in fields))
    asks = phrases("phishing", "fields").find(field_words)
    passwords = sum(field.kind == "password" for field in fields)
    disguised = _disguised_label(outline, fields)
    unmasked = not passwords and ("password" in asks or bool(disguised))
    if unmasked:
        asks.setdefault("password", ["password"])
    saved = _SAVED_FROM.search(page.source, 0, 1000)
    imitated_names = phrases("phishing", "names")
    title_words = outline.title_words if outline.title else Words(outline.text[:80])
    return PhishingFeatures(
        outline=outline,
        field_words=field_words,
        asks=asks,
        says=phrases("phishing", "text").find(outline.words),
        uses=phrases("phishing", "markup").find(outline.markup_words),
        titled_as=imitated_names.find(title_words).get("imitated", []),
        names=imitated_names.find(outline.words).get("imitated", []),
        password_fields=passwords,
        unmasked_password=unmasked,
        disguised_label=disguised,
        dead_links=sum(link in _DEAD_LINKS or link.endswith("#") for link in outline.links[:150]),
        saved_from=saved[1] if saved else "",
    )
