"""Reads a source's word for a threat as one of our kinds of abuse."""

import re
from functools import lru_cache

from abuse.models.cases import Abuse

# The first that fits decides: a fake shop is also called a fraud, and a botnet's server also malware.
_KINDS = [
    (re.compile(pattern), kind)
    for pattern, kind in (
        (r"phish|smish|credential|social engineering", Abuse.PHISHING),
        (r"botnet|\bc2\b|\bcc\b|\bc&c\b|\bcnc\b|command (and |& )?control", Abuse.BOTNET),
        (r"malware|payload|ransom|trojan|virus|exploit|stealer|skimm", Abuse.MALWARE),
        (r"fake ?(web ?)?(shop|store)|counterfeit|shopping", Abuse.FAKE_SHOP),
        (r"imperson|brand|trademark|squat|masquerade|look ?alike", Abuse.IMPERSONATION),
        (r"fraud|scam", Abuse.SCAM),
        (r"compromise|deface|hacked", Abuse.COMPROMISED),
        (r"spam|\bother\b", Abuse.OTHER),
    )
]


@lru_cache(maxsize=1024)
def abuse_of(threat: str) -> str:
    """Returns the kind of abuse that words such as `malware_download` name, or "" if they name none."""
    words = re.sub(r"[_-]", " ", threat.lower()).replace("cc skimming", "skimming")
    return next((kind.value for pattern, kind in _KINDS if pattern.search(words)), "")
