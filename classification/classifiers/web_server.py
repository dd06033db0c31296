import re
from dataclasses import dataclass

from classification.classifiers.web_status import main_reply
from classification.inputs import Page
from classification.registry import classifier
from classification.results import label
from scans.probes.web.facts import WebFacts

_PRODUCT = re.compile(r"([a-z][a-z0-9_.+-]{0,39})(?![^\s/(,;:])(?:[/ (]v?([0-9]+(?:\.[0-9]+){0,4}[a-z]?)\b)?")


@dataclass(frozen=True)
class WebServer:
    product: str | None = label("web.server", "Web server")
    version: str | None = label("web.server_version", "Web server version", facet=False)


@classifier("web_server", version=2)
def classify(web: WebFacts, page: Page | None = None) -> WebServer:
    """The first product in the main page's Server header."""
    named = _PRODUCT.match(main_reply(web, page).header("server").lower())
    return WebServer(*named.groups()) if named else WebServer()
