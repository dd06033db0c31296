"""Arranges the admin's pages by what people come to do. A page that is not named here goes with its app."""

from typing import Any

_SECTIONS: dict[str, list[str]] = {
    "Domains": ["scans.domain", "scans.zone", "scans.import", "scans.source", "scans.trafficsource"],
    "Abuse desk": [
        "abuse.case",
        "abuse.report",
        "abuse.inboxmessage",
        "abuse.notice",
        "abuse.campaign",
        "abuse.campaigndomain",
        "abuse.registryrequest",
        "abuse.pastcase",
    ],
    "Hunting": ["abuse.hunt", "abuse.pageindicator", "abuse.standingrule"],
    "Research": [],
    "Scanning": [
        "schedules.interval",
        "schedules.category",
        "schedules.renderpolicy",
        "schedules.run",
        "schedules.crawl",
    ],
    "Operating": [
        "schedules.operator",
        "schedules.aboutpage",
        "schedules.host",
        "schedules.complaint",
        "frontier.optout",
        "frontier.addressrate",
        "core.alarm",
        "django_celery_beat.periodictask",
    ],
    "Retention and audit": [
        "retention.proof",
        "retention.policy",
        "retention.erasure",
        "retention.purge",
        "core.auditentry",
    ],
    "Abuse desk settings": [
        "abuse.feed",
        "abuse.reportform",
        "classification.watchedbrand",
        "classification.threshold",
        "abuse.playbook",
        "abuse.noticesettings",
        "abuse.noticetemplate",
        "abuse.recipient",
        "abuse.registrywebhook",
        "abuse.alertchannel",
    ],
    "Access": ["auth.user", "auth.group", "core.token", "core.signinpolicy", "core.registraraccess"],
}
_BY_APP = {
    "scans": "Domains",
    "classification": "Abuse desk settings",
    "abuse": "Abuse desk",
    "reports": "Research",
    "schedules": "Scanning",
    "frontier": "Scanning",
    "retention": "Retention and audit",
}
_TITLES = {"abuse.inboxmessage": "Inbox", "schedules.interval": "Schedule", "schedules.operator": "Operator and notice"}
_PLACES = {label: (name, place) for name, labels in _SECTIONS.items() for place, label in enumerate(labels)}


def arrange(app_list: list[dict[str, Any]], path: str) -> list[dict[str, Any]]:
    """Takes Django's list of apps, and gives one of sections in the same shape."""
    sections: dict[str, list[dict[str, Any]]] = {name: [] for name in _SECTIONS}
    for app in app_list:
        for page in app["models"]:
            label = page["model"]._meta.label_lower
            name, place = _PLACES.get(label, (_BY_APP.get(app["app_label"], app["name"]), len(_PLACES)))
            sections.setdefault(name, []).append(page | {"place": place, "name": _TITLES.get(label, page["name"])})
    arranged: list[dict[str, Any]] = []
    for name, pages in sections.items():
        pages.sort(key=lambda page: page["place"])
        if urls := [url for page in pages if (url := page["admin_url"] or page["add_url"])]:
            url = next((url for url in urls if path.startswith(url)), urls[0])  # which marks the section as current
            arranged.append({"name": name, "app_label": f"section{len(arranged)}", "app_url": url, "models": pages})
    return arranged
