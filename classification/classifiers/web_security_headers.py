import re
from dataclasses import dataclass

from classification.classifiers.web_status import main_reply
from classification.inputs import Page
from classification.registry import classifier
from classification.results import label
from scans.probes.web.facts import WebFacts

_FRAME_ANCESTORS = re.compile(r"(?:^|[;,])\s*frame-ancestors\b([^;,]*)")
_REFERRER_POLICIES = {
    "no-referrer",
    "no-referrer-when-downgrade",
    "origin",
    "origin-when-cross-origin",
    "same-origin",
    "strict-origin",
    "strict-origin-when-cross-origin",
}


@dataclass(frozen=True)
class SecurityHeaders:
    csp: bool | None = label("web.csp", "Content Security Policy")
    frame_protection: bool | None = label("web.frame_protection", "Restricts framing")
    nosniff: bool | None = label("web.nosniff", "Forbids type sniffing")
    referrer_policy: bool | None = label("web.referrer_policy", "Referrer policy")


@classifier("web_security_headers", version=2)
def classify(web: WebFacts, page: Page | None = None) -> SecurityHeaders:
    """Which protective headers the main page sends with a value that has an effect. `frame-ancestors` outranks
    X-Frame-Options, as it does in browsers.
    """
    headers = main_reply(web, page).headers

    def values(name: str) -> list[str]:
        joined = ",".join(value for key, value in headers if key.lower() == name)
        return [value.strip() for value in joined.lower().split(",")]

    policy = ",".join(values("content-security-policy"))
    if ancestors := _FRAME_ANCESTORS.findall(policy):
        framing = any(not {"*", "http:", "https:"} & set(sources.split()) for sources in ancestors)
    else:
        framing = bool({"deny", "sameorigin"} & set(values("x-frame-options")))
    return SecurityHeaders(
        csp=bool(policy.strip(",; ")),
        frame_protection=framing,
        nosniff=values("x-content-type-options")[0] == "nosniff",
        referrer_policy=values("referrer-policy")[-1] in _REFERRER_POLICIES,
    )
