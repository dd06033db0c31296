"""Extracts from a page what its maker is likely to use again, and reads such values as people type them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from abuse.hunting.wallets import as_wallet, wallets_in
from abuse.suspicious.indicators import refang
from classification.inputs import MAX_READ, Page
from classification.pages.outline import MAX_WHOLE_TEXT, Outline, host_of
from core.text import clean
from scans.probes.names import BadName, is_address, normalise, owner_of

ANALYTICS, SCRIPT_HOST, FORM_TARGET, WALLET, PHONE, TELEGRAM_BOT, FAVICON = KINDS = (
    *("analytics", "script_host", "form_target", "wallet", "phone", "telegram_bot", "favicon"),
)
TITLES = {
    ANALYTICS: "analytics ID",
    SCRIPT_HOST: "script host",
    FORM_TARGET: "form target",
    WALLET: "wallet address",
    PHONE: "phone number",
    TELEGRAM_BOT: "Telegram bot",
    FAVICON: "favicon",
}
MAX_LENGTH = 200
_MAX_PER_KIND = 20  # a page's maker chooses how many there are
_MAX_CANDIDATES = 500

# Each pattern starts with a literal, which keeps it quick, and only then looks back for the start of the word.
_ANALYTICS_IDS = {
    "UA-": re.compile(r"UA-(?<![\w-]UA-)([1-9]\d{3,9})-\d"),  # the account, without the number of the site
    "G-": re.compile(r"G-(?<=[\"'`=]G-)((?!X{6})[A-Z0-9]{10})(?![\w-])"),
    "GTM-": re.compile(r"GTM-(?<![\w-]GTM-)((?!X{4})[A-Z0-9]{4,9})(?![\w-])"),
    "AW-": re.compile(r"AW-(?<![\w-]AW-)(\d{9,11})\b"),
    "pub-": re.compile(r"pub-(\d{16})\b"),
    "meta-": re.compile(r"fbq\(\s*[\"']init[\"']\s*,\s*[\"']?(\d{15,17})\b"),
    "yandex-": re.compile(r"ym\((?<!\wym\()(\d{5,10})\s*,\s*[\"']init"),
    "baidu-": re.compile(r"hm\.js\?([0-9a-f]{32})\b"),
}
_TYPED_ANALYTICS_ID = re.compile(r"(?:ca-)?([a-z]+-)([a-z0-9]+)(?:-\d+)?", re.I)
_BOT_TOKEN = re.compile(r":AA[\w-]{33}(?![\w-])")
_BOT_NUMBER = re.compile(r"(?<!\d)\d{8,10}$")
_PHONE_LINK = re.compile(
    r"(?:tel|callto|sms):/*([^;,?]+)|(?:https?://)?(?:wa\.me/|(?:\w+\.)?whatsapp.*[?&]phone=)\+?(\d+)", re.I
)
_DIGIT_GROUPS = r"(?:[ ()./\u2010-\u2013-]{0,3}\d){7,15}+"
_INTERNATIONAL_NUMBER = re.compile(rf"\+(?<![\w+]\+) ?\(?[1-9]{_DIGIT_GROUPS}")
_ANY_NUMBER = re.compile(rf"\(?\d{_DIGIT_GROUPS}")
_PHONE_WORD = re.compile(
    r"(?:\bt[eé]l|phone|\bcall|\bbel\b|\btlf|\bmobi|whatsapp|тел|电话|電話|☎|📞)[^\d+]{0,20}$", re.I
)
_TYPED_NUMBER = re.compile(r"\(?\+?[\d ()./\u2010-\u2013-]+")
_SHA256 = re.compile(r"[0-9a-f]{64}")


class Indicator(NamedTuple):
    kind: str
    value: str

    @property
    def title(self) -> str:
        return TITLES[self.kind]

    def __str__(self) -> str:
        return f"{self.kind}:{self.value}"


def _host(url: str) -> str | None:
    host = host_of(url)
    with suppress(BadName):
        return host if is_address(host) else normalise(host)
    return None


def _phone_number(text: str) -> str | None:
    """Keeps the digits, after a + if the number is international."""
    digits = re.sub(r"[^0-9]", "", text.replace("(0)", "") if text.lstrip("( ").startswith(("+", "00")) else text)
    if text.lstrip("( ").startswith("+") or digits.startswith("00"):
        digits = f"+{digits.lstrip('0')}"
    return digits if 7 <= len(digits.lstrip("+")) <= 15 and len(set(digits)) > 2 else None


def _phone_numbers(outline: Outline) -> Iterator[str | None]:
    for link in outline.links:
        if found := _PHONE_LINK.match(unquote(link)):
            yield _phone_number(found[1] or f"+{found[2]}")
    text = outline.whole_text[:MAX_WHOLE_TEXT]
    for number in islice(_INTERNATIONAL_NUMBER.finditer(text), _MAX_CANDIDATES):
        yield _phone_number(number[0])
    # Without its country a number could be a date or a price, so it counts only after a word such as "phone".
    for number in islice(_ANY_NUMBER.finditer(outline.text), _MAX_CANDIDATES):
        if _PHONE_WORD.search(outline.text, max(0, number.start() - 30), number.start()):
            yield _phone_number(number[0])


def _bot_numbers(source: str) -> Iterator[str]:
    """Yields the number that a bot's token starts with. The rest is its secret."""
    for token in _BOT_TOKEN.finditer(source):
        if number := _BOT_NUMBER.search(source, max(0, token.start() - 10), token.start()):
            yield number[0]


def _form_target(url: str) -> str | None:
    """Gives the host with the path, since at a form service it is the path that names the customer."""
    if url.lower().startswith("mailto:"):
        return url[7:].partition("?")[0].strip().lower()
    path = re.split("[?#]", url)[0].partition("//")[2].partition("/")[2]
    host = _host(url)
    return host and f"{host}/{path}".rstrip("/")


def _form_targets(actions: Iterable[str], own_site: str) -> Iterator[str | None]:
    for action in actions:
        host = _host(action)
        if not host or owner_of(host) != own_site:
            yield _form_target(action)
            yield host


def extract(page: Page) -> list[Indicator]:
    """Lists a page's indicators, but for the favicon, which is a label. Its own site's hosts are left out."""
    outline, source = page.outline, page.source[:MAX_READ]
    own_site = owner_of(host_of(page.document.url))
    script_hosts = filter(None, map(_host, outline.script_urls[:_MAX_CANDIDATES]))
    values: dict[str, Iterable[str | None]] = {
        ANALYTICS: (prefix + found[1] for prefix, each in _ANALYTICS_IDS.items() for found in each.finditer(source)),
        SCRIPT_HOST: (host for host in script_hosts if owner_of(host) != own_site),
        FORM_TARGET: _form_targets(outline.actions[:_MAX_CANDIDATES], own_site),
        WALLET: wallets_in(f"{outline.whole_text} {source}"),
        PHONE: _phone_numbers(outline),
        TELEGRAM_BOT: _bot_numbers(source),
    }
    indicators = []
    for kind, found in values.items():
        distinct = dict.fromkeys(clean(value, MAX_LENGTH) for value in found if value)
        indicators += [Indicator(kind, value) for value in islice(distinct, _MAX_PER_KIND)]
    return sorted(indicators)


def _typed_phone_numbers(text: str) -> Iterator[Indicator]:
    if _TYPED_NUMBER.fullmatch(text) and (number := _phone_number(text)):
        yield Indicator(PHONE, number)
        if not number.startswith(("+", "0")):
            yield Indicator(PHONE, f"+{number}")
        # A page may write it as it is dialled at home. A country's code has up to three digits.
        for national in (number[1 + length :] for length in (1, 2, 3) if number.startswith("+")):
            yield Indicator(PHONE, f"0{national}")
            yield Indicator(PHONE, national)


def _typed_analytics_ids(text: str) -> Iterator[Indicator]:
    if text.isdigit():
        yield from (Indicator(ANALYTICS, prefix + text) for prefix in ("meta-", "yandex-"))
    elif found := _TYPED_ANALYTICS_ID.fullmatch(text):
        for prefix in _ANALYTICS_IDS:
            if prefix.lower() == found[1].lower():
                yield Indicator(ANALYTICS, prefix + (found[2].upper() if prefix.isupper() else found[2].lower()))


def _typed_places(text: str) -> Iterator[Indicator]:
    if re.fullmatch(r"(?:mailto:)?[^\s/@]+@[^\s/@]+", text, re.I):
        yield Indicator(FORM_TARGET, text.lower().removeprefix("mailto:"))
        return
    url = text if host_of(text) else f"//{text}"
    if (host := _host(url)) and "." in host:
        yield Indicator(SCRIPT_HOST, host)
        yield Indicator(FORM_TARGET, _form_target(url) or host)


def _typed_values(text: str) -> Iterator[Indicator]:
    yield from _typed_analytics_ids(text)
    yield from _typed_phone_numbers(text.removeprefix("tel:"))
    yield from _typed_places(refang(text))
    if wallet := as_wallet(text.rpartition(":")[2]):
        yield Indicator(WALLET, wallet)
    if bot := re.fullmatch(r"(?:bot)?([0-9]{8,10})(?::\S+)?", text):
        yield Indicator(TELEGRAM_BOT, bot[1])
    if _SHA256.fullmatch(text.lower()):
        yield Indicator(FAVICON, text.lower())


def readings(text: str) -> list[Indicator]:
    """Lists the indicators that typed text may mean. It may start with a kind and a colon. Raises ValueError."""
    text = clean(text, 2000).strip()
    kind, _, value = text.partition(":")
    kind = kind.lower()
    if kind in KINDS:
        found = [each for each in _typed_values(value.strip()) if each.kind == kind]
    else:
        found = list(_typed_values(text))
    if not found:
        *first, last = [TITLES[kind]] if kind in KINDS else TITLES.values()
        wanted = f"{', '.join(first)} or {last}" if first else last
        raise ValueError(f"“{text[:100]}” is no {wanted}.")
    return list(dict.fromkeys(Indicator(each.kind, each.value[:MAX_LENGTH]) for each in found))
