from dataclasses import dataclass

from classification.classifiers.web_status import UNMEASURED, without_reply
from classification.inputs import Page
from classification.registry import classifier
from classification.results import label
from classification.web_evidence import require_no_wall
from scans.probes.web.facts import WebFacts


@dataclass(frozen=True)
class HttpsRedirect:
    redirects: bool | None = label("web.https_redirect", "Redirects to HTTPS")


@classifier("web_https_redirect", version=2)
def classify(web: WebFacts, page: Page | None = None) -> HttpsRedirect:
    """Does a visitor who starts on plain HTTP end up on HTTPS? Asked of the host that has the main page's route."""
    route = web.routes[web.main - web.main % 2]
    secure = route.urls[-1].startswith("https:")
    if not secure:  # the redirect may be behind it
        require_no_wall(web, page)
    if route.end == "reply" or (secure and route.end in UNMEASURED):
        return HttpsRedirect(secure)
    raise without_reply(route)
