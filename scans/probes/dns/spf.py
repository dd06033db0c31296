"""Reads SPF records by the grammar of RFC 7208, section 12, and expands their macros."""

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

_LONGEST_NAME = 253
_MODIFIER = re.compile(r"(?P<name>[a-z][a-z0-9_.-]*)=(?P<value>.*)")
_MECHANISM = re.compile(r"(?P<qualifier>[+?~-]?)(?P<name>all|include|a|mx|ptr|ip4|ip6|exists)(?P<rest>[:/].*)?")
_PREFIXES = re.compile(r"(?:/(?P<first>0|[1-9][0-9]{0,2}))?(?://(?P<second>0|[1-9][0-9]{0,2}))?\Z")
_MACRO = re.compile(
    r"%(?:\{(?P<letter>[slodiphvcrt])(?P<count>0*[1-9][0-9]{0,9})?(?P<reverse>r?)(?P<delimiters>[-.+,/_=]*)\}|[%_-])"
)
_ESCAPES = {"%%": "%", "%_": " ", "%-": "%20"}
_ONLY_IN_EXPLANATIONS = ("c", "r", "t")
_TOP_LABEL = re.compile(r"(?![0-9]+\Z)[a-z0-9](?:[a-z0-9-]*[a-z0-9])?")
_COSTS_A_LOOKUP = frozenset({"include", "a", "mx", "ptr", "exists", "redirect"})


@dataclass(frozen=True, slots=True)
class Term:
    """A mechanism or a modifier, in lower case."""

    name: str
    qualifier: str = "+"
    target: str = ""  # an address, or a name that may hold macros
    ip4_prefix: int = 32
    ip6_prefix: int = 128

    @property
    def costs_a_lookup(self) -> bool:
        return self.name in _COSTS_A_LOOKUP


@dataclass(frozen=True, slots=True)
class SpfRecord:
    terms: tuple[Term, ...]  # in the order of evaluation, so a redirect comes last
    bad_terms: tuple[str, ...]  # one anywhere, even after `all`, makes the whole record an error


def records_in(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(text for text in texts if text[:7].lower() in ("v=spf1", "v=spf1 "))


def _check_macros(text: str) -> None:
    if "%" in _MACRO.sub("", text):
        raise ValueError("a percent sign starts no macro")


def _domain_spec(text: str) -> str:
    _check_macros(text)
    text = text.removesuffix(".")
    macros = list(_MACRO.finditer(text))
    if any(macro["letter"] in _ONLY_IN_EXPLANATIONS for macro in macros):
        raise ValueError("the macro is only for explanations")
    _, dot, top_label = text.rpartition(".")
    ends_in_macro = bool(macros) and macros[-1].end() == len(text)
    if not ends_in_macro and not (dot and _TOP_LABEL.fullmatch(top_label)):
        raise ValueError("not a full domain name")
    return text


def _prefix(digits: str | None, longest: int) -> int:
    if digits and int(digits) > longest:
        raise ValueError("the prefix is too long")
    return int(digits) if digits else longest


def _mechanism(name: str, qualifier: str, rest: str) -> Term:
    first = second = None
    if name in ("a", "mx", "ip4", "ip6") and (prefixes := _PREFIXES.search(rest)):
        rest, first, second = rest[: prefixes.start()], prefixes["first"], prefixes["second"]
    if name in ("ip4", "ip6"):
        address = rest[1:]
        if rest[:1] != ":" or second or "%" in address or f"ip{ipaddress.ip_address(address).version}" != name:
            raise ValueError("not a network of that family")
        if name == "ip4":
            return Term(name, qualifier, address, ip4_prefix=_prefix(first, 32))
        return Term(name, qualifier, address, ip6_prefix=_prefix(first, 128))
    target = ""
    if rest or name in ("include", "exists"):
        if rest[:1] != ":" or name == "all":
            raise ValueError("the mechanism does not take this argument")
        target = _domain_spec(rest[1:])
    return Term(name, qualifier, target, _prefix(first, 32), _prefix(second, 128))


def _term(word: str) -> Term | None:
    """Reads one term. Gives None for an unknown modifier, which receivers ignore. Raises ValueError."""
    if not word.isascii() or not word.isprintable():
        raise ValueError("not printable ASCII")
    if modifier := _MODIFIER.fullmatch(word.lower()):
        if modifier["name"] in ("redirect", "exp"):
            return Term(modifier["name"], target=_domain_spec(modifier["value"]))
        _check_macros(modifier["value"])
        return None
    if mechanism := _MECHANISM.fullmatch(word.lower()):
        return _mechanism(mechanism["name"], mechanism["qualifier"] or "+", mechanism["rest"] or "")
    raise ValueError("neither a mechanism nor a modifier")


@lru_cache(maxsize=256)  # a few providers' records are included by much of a zone
def parse(text: str) -> SpfRecord:
    terms: list[Term] = []
    modifiers: dict[str, Term] = {}
    bad_terms = []
    for word in filter(None, text.split(" ")[1:]):
        try:
            term = _term(word)
        except ValueError:
            bad_terms.append(word)
            continue
        if term is None:
            continue
        if term.name in modifiers:
            bad_terms.append(word)
        elif term.name in ("redirect", "exp"):
            modifiers[term.name] = term
        else:
            terms.append(term)
    if "redirect" in modifiers:
        terms.append(modifiers["redirect"])
    return SpfRecord(tuple(terms), tuple(bad_terms))


def expand(target: str, domain: str, sender_domain: str) -> str | None:
    """Gives the name that a target in `domain`'s record stands for, or None if that depends on the message."""
    values = {"d": domain, "o": sender_domain}
    if any(macro["letter"] and macro["letter"] not in values for macro in _MACRO.finditer(target)):
        return None

    def value_of(macro: re.Match[str]) -> str:
        if not macro["letter"]:
            return _ESCAPES[macro[0]]
        parts = re.split(f"[{re.escape(macro['delimiters'] or '.')}]", values[macro["letter"]])
        if macro["reverse"]:
            parts.reverse()
        if macro["count"]:
            parts = parts[-int(macro["count"].lstrip("0")) :]
        return ".".join(parts)

    name = _MACRO.sub(value_of, target)
    if len(name) > _LONGEST_NAME:  # section 7.3: labels are dropped from the left until it fits
        end = name[-_LONGEST_NAME - 1 :]
        return end.partition(".")[2] or end
    return name
