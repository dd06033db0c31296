"""The ready-made groups. They follow rules rather than lists, so a model that is added later is covered."""

from collections.abc import Callable

from django.contrib.auth.models import Group, Permission

_OWN_TOKENS = "core.token"
# Who asked, who did, and where the registry keeps its data.
_NOT_FOR_RESEARCH = {
    "frontier.optout",
    "reports.exporttarget",
    "scans.import",  # a bad row may quote a contact
    "scans.source",
    "scans.trafficsource",
    "schedules.aboutpage",
    "schedules.complaint",
    "schedules.host",
    "schedules.operator",
    "schedules.scanoutage",
    "schedules.worker",
}
# A crawl is an analyst's look at a suspect, and often starts at a reported URL.
_CRAWLS = {"frontier.queue", "frontier.queuedcrawl", "frontier.queuedurl", "schedules.crawl"}
# They decide what is fetched, or sent without anyone looking, so they are the admin's to change.
_DESK_SETTINGS = {
    "alertchannel",
    "feed",
    "noticesettings",
    "noticetemplate",
    "playbook",
    "playbookstep",
    "recipient",
    "registrar",
    "reportform",
    "registrywebhook",
    "threshold",
    "watchedbrand",
}
_FOR_OFFICERS = {"scans.view_domain", "scans.view_contact"}  # the download of a domain's data holds its contact
_FOR_ANALYSTS = {"scans.view_contact", "schedules.add_run", "schedules.add_crawl", "schedules.change_crawl"}
# They hold what people wrote to us, or URLs and titles from pages.
_NOT_FOR_AUDITORS = {"schedules.complaint", "schedules.crawl", "schedules.crawledpage", "schedules.knownserver"}
_TRAIL_AND_CONTROLS = {
    "django_celery_beat.crontabschedule",
    "django_celery_beat.intervalschedule",
    "django_celery_beat.periodictask",
    "frontier.addressrate",
    "frontier.optout",
    "core.alarm",
    "core.auditentry",
    "scans.limit",
}


def _only_views(model: str, codename: str) -> bool:
    """Is it the model's plain view permission? Others, such as `view_contact`, open more than its page."""
    return codename == f"view_{model}"


def _researcher(app: str, model: str, codename: str) -> bool:
    if app == "classification":  # its brands and thresholds are the abuse desk's
        return codename == "view_profile"
    if f"{app}.{model}" in _NOT_FOR_RESEARCH | _CRAWLS:
        return False
    return app in ("frontier", "reports", "scans", "schedules") and _only_views(model, codename)


def _analyst(app: str, model: str, codename: str) -> bool:
    if app in ("abuse", "classification"):
        return model not in _DESK_SETTINGS or _only_views(model, codename)
    if f"{app}.{model}" in _CRAWLS and _only_views(model, codename):
        return True
    return _researcher(app, model, codename) or f"{app}.{codename}" in _FOR_ANALYSTS


def _auditor(app: str, model: str, codename: str) -> bool:
    covered = app in ("retention", "schedules") or f"{app}.{model}" in _TRAIL_AND_CONTROLS
    return covered and f"{app}.{model}" not in _NOT_FOR_AUDITORS and _only_views(model, codename)


def _retention_officer(app: str, model: str, codename: str) -> bool:
    return app == "retention" or f"{app}.{codename}" in _FOR_OFFICERS or _auditor(app, model, codename)


RULES: dict[str, Callable[[str, str, str], bool]] = {
    "admin": lambda app, model, codename: True,
    "abuse analyst": _analyst,
    "researcher": _researcher,
    "auditor": _auditor,
    "retention officer": _retention_officer,
}


def build_groups(using: str = "default") -> None:
    """Creates the ready-made groups, and sets their permissions by the rules."""
    rows = Permission.objects.using(using).values_list(
        "pk", "content_type__app_label", "content_type__model", "codename"
    )
    for name, rule in RULES.items():
        granted = [pk for pk, app, model, code in rows if f"{app}.{model}" == _OWN_TOKENS or rule(app, model, code)]
        group, _ = Group.objects.using(using).get_or_create(name=name)
        group.permissions.set(granted)
