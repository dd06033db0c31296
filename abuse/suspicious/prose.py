"""Finds the names and URLs in running text, each with what the text around it says of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from abuse.suspicious import cues
from abuse.suspicious.indicators import MAX_URL, Entry, Indicator, join_spaced_dots, read_indicator, refang
from abuse.suspicious.wrapped_links import hides_its_target
from scans.probes.names import BadName

LINK_TEXT = "it is only the text of a link that leads elsewhere"

_CONTEXT = 120  # characters on either side
_SCHEME = r"\[?h[tx*_\[\]]{2,4}p\[?s?\]?\]?\[?:"
_WORD = re.compile(rf"(?:(?!\]\(|[,;|](?={_SCHEME}))[^\s<>\"“”„«»`])+", re.I)
_URL_START = re.compile(_SCHEME, re.I)
_LABEL = re.compile(r"^[A-Za-z]+[:=](?!/|\d|\[/)")
_ITEM = re.compile(r"[^,;|]+")
_DOTTED = re.compile(r"[.。].|\Wdot\W", re.I)
_TOP_LEVEL = re.compile(r"[a-z]{2,}|xn--.+")
_FILE_ENDINGS = {"php", "html", "htm", "js", "exe", "pdf", "png", "jpg", "gif", "txt", "csv", "json", "eml", "docx"}
_BULLET = re.compile(r"[\s>|]*(?:[-*•]|\d+[.)]|(?:url|domain|host|site|link)s?\s*\d*:)?[\s(<\[\"“'*`]*", re.I)
_SENTENCE_END = re.compile(r"[.!?;](?:\s+|$)")
_BEFORE_TARGET = re.compile(r"\s?<|\]\(")  # as in `text <target>` and `[text](target)`
_CLOSERS = {")": "(", "]": "[", "}": "{"}


@dataclass(slots=True)
class Mention:
    indicator: Indicator
    is_firm: bool  # more than a name in the middle of a sentence
    is_defanged: bool
    left_out: str = ""  # the reason, for a bystander
    label: str = ""  # the words before it, such as a link's text
    is_last_resort: bool = False  # it counts after all if the text reports nothing else

    def entry(self, threat: str = "") -> Entry:
        return Entry(self.indicator.url or self.indicator.host, threat=threat, left_out=self.left_out)


def _trim(word: str) -> str:
    """Takes off the sentence's punctuation. A bracket stays if the URL opened it."""
    word = word.rstrip(".,;:!?'’*…|。")
    for _ in range(5):
        closer = word[-1:]
        if closer not in _CLOSERS or word.count(closer) <= word.count(_CLOSERS[closer]):
            break
        word = word[:-1].rstrip(".,;:!?'’*…")
    return word


def _candidates(line: str) -> Iterator[tuple[int, str]]:
    """Yields what may be a name or URL, with its position."""
    for word in _WORD.finditer(line):
        text = word[0]
        if len(text) > MAX_URL or not _DOTTED.search(text):
            continue
        url = _URL_START.search(text)
        if url and "/" not in text[: url.start()]:
            is_bracket = text[url.start()] == "[" and "]:" not in url[0] and "][" not in url[0]
            start = url.start() + is_bracket
            yield word.start() + start, _trim(text[start:])
            continue
        parts = [(0, text)] if "/" in text else [(each.start(), each[0]) for each in _ITEM.finditer(text)]
        for offset, part in parts:
            bare = _LABEL.sub("", part.lstrip("([{'‘*_"))
            yield word.start() + offset + len(part) - len(bare), _trim(bare)


def _read(text: str) -> Indicator | None:
    if "@" in refang(text).partition("/")[0]:  # somebody's mailbox
        return None
    try:
        found = read_indicator(text)
    except BadName:
        return None
    ending = found.host.rpartition(".")[2]
    is_name = _TOP_LEVEL.fullmatch(ending) and ending not in _FILE_ENDINGS
    return found if is_name or _URL_START.match(text) else None


def starts_with_indicator(line: str) -> bool:
    return any(_BULLET.fullmatch(line[:start]) and _read(text) for start, text in _candidates(line[:MAX_URL]))


def find_mentions(line: str, lead_in: str = "") -> list[Mention]:
    """Reads one line. `lead_in` is the line before it, if its sentence may run on."""
    line = join_spaced_dots(line)
    mentions: list[Mention] = []
    end = 0
    for start, text in _candidates(line):
        if not (found := _read(text)):
            continue
        gap = line[max(end, start - _CONTEXT) : start]
        end = start + len(text)
        last = mentions[-1] if mentions else None
        before = _SENTENCE_END.split(gap if last else f"{lead_in[-_CONTEXT:]} {gap}")[-1]
        before = " ".join(before.split()).replace(" :", ":")  # as French has it
        after = _SENTENCE_END.split(line[end : end + _CONTEXT])[0]
        runs_on = lead_in[-1:].isalpha() and len(lead_in.split()) > 5
        starts_line = not last and not runs_on and bool(_BULLET.fullmatch(gap))
        is_defanged = refang(text) != text
        is_firm = bool(found.url) or is_defanged or starts_line or cues.is_accused(before, after)
        mention = Mention(found, is_firm, is_defanged, cues.why_bystander(found, before, after), before)
        if last and _BEFORE_TARGET.fullmatch(gap):
            _add_link_target(mentions, mention)
            continue
        if last and cues.only_joins(gap):
            mention.is_firm |= last.is_firm
            if last.left_out != LINK_TEXT and not found.url:
                mention.left_out = mention.left_out or last.left_out
        mentions.append(mention)
    return mentions


def _add_link_target(mentions: list[Mention], target: Mention) -> None:
    """Decides between a link's target and its text, which is the last mention."""
    shown = mentions[-1]
    host = target.indicator.host
    is_made_from_text = host == shown.indicator.host and target.indicator.url.partition("://")[2] == f"{host}/"
    if is_made_from_text or hides_its_target(host):
        return
    if host.removeprefix("www.") == shown.indicator.host.removeprefix("www."):
        shown.indicator = target.indicator
        shown.is_firm = True
        return
    shown.left_out = LINK_TEXT
    mentions.append(target)
