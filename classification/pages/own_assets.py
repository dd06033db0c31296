"""Tells the resources of a page's own site, its CDN included, from those that it borrows from other sites."""

import re
from collections import Counter
from functools import cached_property

from classification.pages.outline import Outline, host_of
from scans.probes.names import owner_of

_CDN = re.compile(
    r"cdn|^(?:static|assets?|media|cache|files|s|c|st)\d*[.-]|"
    r"\.(?:cloudfront|azureedge|azurefd|akamaized|akamaihd|edgesuite|edgekey|fastly|netdna-ssl|windows|wp|amazonaws|"
    r"googleapis|digitaloceanspaces|rocketcdn|exactdn)\.[a-z]+$"
)
_ABSOLUTE_URL = re.compile(r"""(?:https?:)?//[\w-]+\.[^\s"'<>()]+""")
_NAMES_A_HOST = re.compile(r"[\w.-]+\.(?:com|net|nl|eu|de)(?:/|$)")
_WHOLE_SET = 3  # files


class OwnAssets:
    """Says whether a marker of some software, in lower case, is in the site's own markup, links or scripts."""

    def __init__(self, outline: Outline, url: str) -> None:
        self._outline = outline
        self._url = url
        self._verdicts: dict[str, bool] = {"": True}

    @cached_property
    def _sites(self) -> set[str]:
        """The sites that count as its own: that of its URL, of its canonical URL, and of most of its links."""
        meta = self._outline.meta
        links = self._outline.links[:100]
        hosts = {host_of(url) for url in (self._url, meta.get("canonical", ""), meta.get("og:url", ""))}
        for host, count in Counter(host_of(link) for link in links if link[:1] != "#").most_common(1):
            if count >= 3:
                hosts.add(host)
        return {owner_of(host) for host in hosts if host}

    def _is_own_site(self, host: str) -> bool:
        return not host or owner_of(host) in self._sites

    def _is_own_cdn(self, host: str) -> bool:
        """Does this host serve the site's files in its place? A widget's host only adds a file or two."""
        outline = self._outline
        urls = [url for url in outline.code_urls if host_of(url) == host]
        names = [name for site in self._sites if len(name := site.partition(".")[0]) >= 4]
        has_own_name = any(name in host or any(f"{name}." in url for url in urls) for name in names)
        has_own_style = any(self._is_own_site(host_of(url)) for url in outline.style_urls)
        has_theme = any("/themes/" in url or "/templates/" in url for url in urls)
        if _CDN.search(host):
            own_files = sum(self._is_own_site(host_of(url)) for url in outline.code_urls)
            return has_own_name or len(urls) > max(1, own_files) or (has_theme and not has_own_style)
        return not has_own_style and (has_own_name or len(urls) >= _WHOLE_SET or (has_theme and len(urls) > 1))

    def has(self, url: str) -> bool:
        host = host_of(url)
        if host not in self._verdicts:
            self._verdicts[host] = self._is_own_site(host) or (host in self._code_hosts and self._is_own_cdn(host))
        return self._verdicts[host]

    @cached_property
    def _code_hosts(self) -> set[str]:
        return set(map(host_of, self._outline.code_urls))

    @cached_property
    def _names(self) -> str:
        return " ".join(self._outline.names).lower()

    def in_markup(self, marker: str) -> bool:
        urls = {url for url in self._outline.resources if marker in url.lower()}
        if any(map(self.has, urls)) or marker in self._names:
            return True
        # A hosted product's files are on its vendor's host. One or two images from there may be borrowed.
        is_used = len(urls) >= _WHOLE_SET or not urls.isdisjoint(self._outline.code_urls)
        return is_used and bool(_NAMES_A_HOST.match(marker))

    def in_links(self, marker: str) -> bool:
        return any(marker in url.lower() and self.has(url) for url in self._outline.actions + self._outline.links)

    def in_scripts(self, marker: str) -> bool:
        scripts = (script.lower() for script in self._outline.scripts)
        return any(marker in self._without_others(script) for script in scripts if marker in script)

    def _without_others(self, script: str) -> str:
        return _ABSOLUTE_URL.sub(lambda url: url[0] if self.has(url[0]) else " ", script)
