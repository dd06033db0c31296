"""The languages of notices, and which of them a country reads."""

from functools import cache

from django.conf.locale import LANG_INFO

ENGLISH = "en"
_NORWEGIAN = {"no": "nb"}


def choices() -> list[tuple[str, str]]:
    """Lists the languages by ISO 639-1 code. A migration stores this function, so a new one causes no migration."""
    known = [(code, info["name"]) for code, info in LANG_INFO.items() if len(code) == 2 and code not in _NORWEGIAN]
    return sorted([*known, ("zh", "Chinese")], key=lambda choice: choice[1])


def parse(text: str) -> str | None:
    """Reads a language as people write it: "nl", "nl-BE", "Dutch" or "Nederlands"."""
    wanted = text.strip().casefold()
    code = wanted.replace("_", "-").partition("-")[0]
    for each, name in choices():
        own_name = LANG_INFO.get(each, {}).get("name_local", name)
        if each == _NORWEGIAN.get(code, code) or wanted in (name.casefold(), own_name.casefold()):
            return each
    return None


@cache
def _country_codes() -> dict[str, str]:
    from babel import Locale

    return {name.casefold(): code for code, name in Locale(ENGLISH).territories.items()} | {"uk": "GB"}


def of_country(country: str, default: str) -> list[str]:
    """Lists a country's official languages: the admin's default if it is one of them, then the most spoken."""
    from babel.languages import get_official_languages

    code = _country_codes().get(country.strip().casefold(), country.strip().upper())
    official = [language.partition("_")[0] for language in get_official_languages(code, de_facto=True)]
    return sorted(official, key=lambda language: language != default)
