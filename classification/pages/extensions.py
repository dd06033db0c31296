"""Recognises a site's plug-ins and themes by the folders of its own scripts and style sheets."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from classification.datafiles import rules
from classification.inputs import Page
from classification.pages.libraries import RELEASE, FileUrl, library_of
from classification.pages.own_assets import OwnAssets
from classification.pages.words import entries

MAX_EXTENSIONS = 100
_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,59}")
# Files of others that an extension ships. They have the versions of their makers.
_BUNDLED = re.compile(
    r"/(?:libs?|librar(?:y|ies)|vendors?|(?:third|3rd)[-_]?party|node_modules|bower_components|packages|fonts?)/|"
    r"jquery[-.]|font-?awesome|genericons|bootstrap|swiper|slick|select2|owl[-.]|flexslider|fancybox|magnific|"
    r"prettyphoto|photoswipe|isotope|waypoints|imagesloaded|html5|normalize|animate\.|superfish|hoverintent|js[-.]cookie"
)
_EMOJI_SCRIPT = re.compile(rf"wp-emoji-release\.min\.js\?ver=({RELEASE})")
_COMMENT = re.compile(r"<!--\s{0,9}(.{0,80})")
_HEAD = 100_000  # characters


class Extension(NamedTuple):
    kind: str  # plugins or themes
    name: str


@cache
def _statements() -> tuple[re.Pattern[str], dict[str, str]]:
    plugins = {start: name for name, starts in rules("components")["stated"].items() for start in entries(starts)}
    return re.compile(rf"({'|'.join(map(re.escape, plugins))}) ?v?({RELEASE})(?![.0-9])"), plugins


def _stated(page: Page) -> dict[Extension, str]:
    pattern, plugins = _statements()
    texts = [*page.outline.generators[:20], *_COMMENT.findall(page.source, 0, _HEAD)]
    matches = (pattern.match(text[:200].lower()) for text in texts)
    return {Extension("plugins", plugins[match[1]]): match[2] for match in matches if match}


def _files(page: Page, cms: str) -> Iterator[tuple[Extension, FileUrl]]:
    """Yields the site's own files that lie in an extension's folder, each with its path inside that."""
    own = OwnAssets(page.outline, page.document.url)
    for url in dict.fromkeys(page.outline.code_urls):
        file = FileUrl.of(url)
        for kind, pattern in rules("components")["folders"][cms].items():
            if (match := re.search(pattern, file.path)) and _NAME.fullmatch(match[1]) and own.has(url):
                yield Extension(kind, match[1]), file._replace(path=file.path[match.end() - 1 :])
                break


def _borrowed_versions(page: Page, given: dict[Extension, list[str]], cms_version: str | None) -> set[str]:
    """Finds the versions that say nothing of an extension: WordPress's own, and one that is put on every file."""
    own = {cms_version} if cms_version else set(_EMOJI_SCRIPT.findall(page.source, 0, _HEAD))
    makers: dict[str, set[str]] = defaultdict(set)
    for extension, versions in given.items():
        for version in versions:
            makers[version].add(re.split("[-_]", extension.name)[0])  # an add-on is often released with its plug-in
    for file in map(FileUrl.of, page.outline.code_urls):
        if file.query_version and "/wp-includes/css/" in file.path:
            own.add(file.query_version)
    too_many = 3 if own else 2
    return own | {version for version, names in makers.items() if len(names) >= too_many}


def _majority(versions: list[str]) -> str | None:
    return next((version for version, count in Counter(versions).items() if 2 * count > len(versions)), None)


def extensions(page: Page, cms: str | None, cms_version: str | None) -> dict[Extension, str | None]:
    """Gives the plug-ins and themes with their versions. Only WordPress shows those."""
    if cms not in rules("components")["folders"]:
        return {}
    assert cms
    given: dict[Extension, list[str]] = {}
    for extension, file in _files(page, cms):
        versions = given.setdefault(extension, [])
        if file.query_version and not _BUNDLED.search(file.path) and not library_of(file):
            versions.append(file.query_version)
    found: dict[Extension, str | None] = dict.fromkeys(list(given)[:MAX_EXTENSIONS])
    if cms != "wordpress":
        return found
    borrowed = _borrowed_versions(page, given, cms_version)
    for extension in found:
        found[extension] = _majority([version for version in given[extension] if version not in borrowed])
    return found | _stated(page)
