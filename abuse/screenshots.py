"""Finds the screenshots of a case's pages, and the domains whose pages look like them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import F, QuerySet

from abuse.models import Case, EvidencePage
from scans import screenshots
from scans.models import Screenshot

_ONE_SCAN = timedelta(hours=3)  # an urgent scan takes a quick screenshot first, and one with the images later


def _by_domain(domain_ids: Collection[int]) -> dict[int, list[Screenshot]]:
    found = defaultdict(list)
    for screenshot in screenshots.of_domains(domain_ids):
        found[screenshot.domain_id].append(screenshot)
    return found


def _as_it_was(latest_first: Sequence[Screenshot], url: str, fetched_at: datetime) -> Screenshot | None:
    """Picks the screenshot of the scan that fetched a page, or else of the first one after it."""
    since = [each for each in latest_first if each.url == url and each.collected_at >= fetched_at]
    return next((each for each in since if each.collected_at - since[-1].collected_at < _ONE_SCAN), None)


def of_page(case: Case, page: EvidencePage | None) -> list[Screenshot]:
    """Gives the screenshot of a case's page as it was, and the latest if that looks different."""
    if not page or page.is_attached:
        return []
    found = list(screenshots.of_domains([case.domain_id]).filter(url=page.url))
    if not (then := _as_it_was(found, page.url, page.collected_at)):
        return []
    hashes = then.image_hash, found[0].image_hash
    is_same = screenshots.look_alike(*hashes) if all(hashes) else not any(hashes)
    return [then] if is_same else [then, found[0]]


def of_cases(cases: Sequence[Case]) -> dict[int, Screenshot]:
    """Gives, by case, the screenshot of its worst page that has one, or else the domain's latest."""
    by_domain = _by_domain({case.domain_id for case in cases})
    domain_of = {case.pk: case.domain_id for case in cases if case.domain_id in by_domain}
    pages = EvidencePage.objects.filter(case__in=domain_of).order_by(
        F("score").desc(nulls_last=True), F("case_url").asc(nulls_last=True), "pk"
    )
    found: dict[int, Screenshot] = {}
    for case_id, url, at in pages.values_list("case", "url", "collected_at"):
        if case_id not in found and (screenshot := _as_it_was(by_domain[domain_of[case_id]], url, at)):
            found[case_id] = screenshot
    return {pk: found.get(pk) or by_domain[domain_id][0] for pk, domain_id in domain_of.items()}


def of_related(domain_ids: Collection[int], cases: Sequence[Case], like: str = "") -> dict[int, Screenshot]:
    """Gives, by domain, the screenshot that looks `like` this hash, or else its case's, or else its latest."""
    by_case = of_cases(cases)
    of_case = {case.domain_id: by_case[case.pk] for case in cases if case.pk in by_case}
    found = {}
    for domain_id, own in _by_domain(domain_ids).items():
        alike = (each for each in own if like and each.image_hash and screenshots.look_alike(like, each.image_hash))
        found[domain_id] = next(alike, None) or of_case.get(domain_id) or own[0]
    return found


def image_hash_of(case: Case) -> str:
    screenshot = of_cases([case]).get(case.pk)
    return screenshot.image_hash if screenshot else ""


def look_alikes(rows: QuerySet[Any], image_hash: str, limit: int) -> tuple[list[int], int | None]:
    """Searches these screenshots. Gives up to `limit` domains' ids, and the id after which there may be more."""
    alike = set()
    last_ids = []  # of each band that the limit cut short
    for column, key in zip(Screenshot.BANDS, screenshots.band_keys(image_hash), strict=True):
        in_band = list(rows.filter(**{column: key}).order_by("domain_id").values_list("domain", "image_hash")[:limit])
        if len(in_band) == limit:
            last_ids.append(in_band[-1][0])
        alike |= {domain_id for domain_id, other in in_band if screenshots.look_alike(image_hash, other)}
    complete_until = min(last_ids, default=None)
    ids = sorted(pk for pk in alike if complete_until is None or pk <= complete_until)
    return ids[:limit], ids[limit - 1] if len(ids) > limit else complete_until
