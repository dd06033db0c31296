"""What to think of before suspending a name. To add a warning, add a function to WARNINGS."""

from collections.abc import Callable

from abuse import case_urls
from abuse.models import Case, InboxMessage, Notice
from abuse.models.case_items import UrlState
from abuse.models.cases import Origin
from abuse.models.notices import Delivery, Party
from scans.traffic.patterns import queries_if_much_visited


def hacked_site(case: Case) -> str:
    if case.origin == Origin.HACKED:
        return "This is a hacked site. Its holder is a victim, and a suspension also stops their own site and mail."
    if case.origin == Origin.UNKNOWN:
        return "This may be a hacked site: it is not known whether the name was registered for the abuse."
    return ""


def much_visited(case: Case) -> str:
    if queries := queries_if_much_visited(case.domain_id):
        return f"This domain is much visited, with about {queries:,} DNS queries a day. Many people may depend on it."
    return ""


def holder_not_told(case: Case) -> str:
    told = Notice.objects.filter(case=case, party=Party.HOLDER, state=Delivery.SENT).exists()
    return "" if told else "No notice is known to have reached the holder."


def unhandled_reply(case: Case) -> str:
    replies = InboxMessage.objects.filter(links__case=case, kind=InboxMessage.Kind.REPLY, needs_attention=True)
    return "A reply to a notice waits in the inbox. Read it first." if replies.exists() else ""


def not_seen_up(case: Case) -> str:
    urls = case_urls.urls_up(case)
    if urls and not any(url.state == UrlState.UP for url in urls):
        return "The last check could not tell whether the abuse is still up."
    return ""


# Each returns a sentence or two, or "" if it does not apply.
WARNINGS: list[Callable[[Case], str]] = [hacked_site, much_visited, holder_not_told, unhandled_reply, not_seen_up]


def against_suspending(case: Case) -> list[str]:
    return [text for warning in WARNINGS if (text := warning(case))]
