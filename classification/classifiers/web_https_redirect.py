from dataclasses import dataclass

from classification.classifiers.web_status import UNMEASURED, without_reply
from classification.registry import classifier
from classification.results import label
from scans.probes.web.facts import WebFacts


@dataclass(frozen=True)
class HttpsRedirect:
    redirects: bool | None = label("web.https_redirect", "Redirects to HTTPS")


@classifier("web_https_redirect", version=1)
def classify(web: WebFacts) -> HttpsRedirect:
    """Does a visitor who starts on plain HTTP end up on HTTPS? Asked of the host that has the main page's route."""
    route = web.routes[web.main - web.main % 2]
    secure = route.urls[-1].startswith("https:")
    if route.end == "reply" or (secure and route.end in UNMEASURED):
        return HttpsRedirect(secure)
    raise without_reply(route)
