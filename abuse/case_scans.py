"""Works one scan into its domain's case: new signals and pages, and what has become of the known ones."""

from functools import cached_property

from abuse import case_reports, evidence, mitigation
from abuse.domain_cases import MAIN_PAGE, DomainCases, quotes_page
from abuse.domain_scans import DomainScan
from abuse.history import add_event
from abuse.models import Case, CaseUrl, Report
from abuse.models.case_items import UrlState
from abuse.models.cases import UNDECIDED, Origin, Verdict
from abuse.sightings import Hit, ScanReader, Sighting, page_hits, state_of
from abuse.suspicious.watching import next_check
from classification.signals import AbusePolicy, abuse_signals
from core.clock import is_ahead, is_later


class ScanUpdate:
    def __init__(self, cases: DomainCases, scan: DomainScan, policy: AbusePolicy) -> None:
        self.cases = cases
        self.scan = scan
        self.policy = policy
        self.verified: list[Report] = []
        self.has_returned = False
        # The signals that are about the name or its DNS, not about a page.
        self.name_hits = {
            name: Hit(scan.labels.get(signal.score_label), scan.labels.get(signal.reasons_label) or ())
            for name, signal in abuse_signals().items()
            if not signal.judges_page and scan.labels.get(signal.label)
        }

    def apply(self) -> None:
        cases = self.cases
        if cases.case:
            _correct_future_dates(cases.case, self.scan)
        if cases.case and is_later(cases.case.opened_at, self.scan.at) and cases.case.has_evidence:
            return  # the case has seen a later scan
        self._follow_name_signals()
        for key, found in self._sightings().items():
            self._follow_url(key, found)
        self._update_evidence()
        cases.save()
        case_reports.verify(self.verified)
        if cases.live_case and self.has_returned:
            mitigation.note_return(cases.live_case)
        elif cases.live_case:
            mitigation.close_if_gone(cases.live_case)

    def _follow_name_signals(self) -> None:
        cases = self.cases
        for name, signal in abuse_signals().items():
            fired = self.scan.labels.get(signal.label)
            if signal.judges_page or fired is None:
                continue
            known = cases.signals.get((name, ""))
            has_returned = known and known.verdict != Verdict.DISMISSED and not known.firing and not cases.live_case
            if fired and (not known or has_returned):
                case = cases.open(f"Flagged by a scan: {signal.title.lower()}.", self.scan.at)
                cases.add_hits({name: self.name_hits[name]})
                main_page = cases.urls.get(MAIN_PAGE)
                if case.state in UNDECIDED and not (main_page and cases.is_in_live_case(main_page)):
                    cases.add_url(f"http://{cases.domain.name}/", CaseUrl.Source.SCAN)
            elif known and known.firing != fired:
                known.firing = fired
                known.save(update_fields=["firing"])
                add_event(
                    [known.case], f"{signal.title}: a scan {'flags it again' if fired else 'no longer flags it'}."
                )

    def _sightings(self) -> dict[str, Sighting]:
        """Reads the scan's pages, by their keys among the domain's URLs."""
        web = self.scan.facts.get("web")
        scan_hits = page_hits(self.scan.labels)
        has_main_page = bool(scan_hits) or MAIN_PAGE in self.cases.urls
        if not web or not (web.reported or has_main_page):
            return {}
        render = self.scan.facts.get("render")
        reader = ScanReader(self.cases.domain, self.scan.at, web, self.scan.pages, self.policy, render)
        found = dict(reader.reported)
        if has_main_page and (main_page := reader.main_page()):
            found[MAIN_PAGE] = main_page
        for name, hit in scan_hits.items():
            _place_hit(name, hit, found)
        return found

    def _follow_url(self, key: str, found: Sighting) -> None:
        url = self.cases.urls.get(key)
        if not url:
            if found.hits and not self._is_known_elsewhere(key, found):
                source = CaseUrl.Source.SCAN if key == MAIN_PAGE else CaseUrl.Source.REPORT
                titles = ", ".join(abuse_signals()[name].title.lower() for name in found.hits)
                self._add(found, source, f"Flagged by a scan: {titles}.")
        elif any(at and is_later(at, found.at) for at in (url.checked_at, url.gone_at)):
            return  # the case knows something later
        elif url.verdict == Verdict.CONFIRMED:
            self._follow_confirmed(url, found)
        elif url.verdict == Verdict.DISMISSED:
            self._follow_dismissed(url, found)
        elif self.cases.is_in_live_case(url):
            self._follow_undecided(url, found)

    def _is_known_elsewhere(self, key: str, found: Sighting) -> bool:
        """Tells whether the main page has a place already, as where a reported URL leads."""
        if key != MAIN_PAGE:
            return False
        main = self.scan.snapshot.main
        twins = {chain.start_url for chain in self.scan.snapshot.reported if main and chain.final_url == main.final_url}
        for url in self.cases.urls.values():
            is_twin = url.url in twins or (not url.has_path and found.shows(url))
            if is_twin and url.verdict != Verdict.DISMISSED and self.cases.is_in_live_case(url):
                return True
        return self.cases.is_dismissed_elsewhere(found)

    def _add(self, found: Sighting, source: str, reason: str) -> CaseUrl:
        self.cases.open(reason, found.at)
        url = self.cases.add_url(found.url, source)
        self._take_page(url, found)
        return url

    def _add_again(self, url: CaseUrl, found: Sighting, reason: str) -> None:
        """Puts a URL that had a verdict before an analyst again."""
        self._add(found, url.source, reason)
        self.cases.add_hits(self.name_hits)
        for report in self._reports_of(url):
            case_reports.add_reported_signal(self.cases, report)

    def _take_page(self, url: CaseUrl, found: Sighting) -> None:
        quotes = []
        if url.is_main_page:
            url.url = found.url
            quotes = [reason for name, hit in self.name_hits.items() if quotes_page(name) for reason in hit.reasons]
        self.cases.take_page(url, found, quotes)

    def _follow_undecided(self, url: CaseUrl, found: Sighting) -> None:
        is_first_page = found.state == UrlState.UP and not url.seen_up_at
        # A flagged page that is taken down before the verdict is still what the case is about.
        is_replaced = found.differs_from(url) and (bool(found.hits) or not url.signals)
        if url.state == UrlState.UNCHECKED or is_first_page or is_replaced:
            if is_replaced and url.seen_up_at:
                add_event([url.case], "A page has changed while it waited for its verdict.")
            self._take_page(url, found)
        if found.state == UrlState.UP and (twin := self._confirmed_twin(url, found)):
            self._confirm_as_twin(url, twin)
        self._record(url, found, state_of(url, found, bool(self.name_hits)))

    def _confirmed_twin(self, url: CaseUrl, found: Sighting) -> CaseUrl | None:
        """Finds this very page among the case's confirmed ones, under the other scheme or with or without www."""
        for other in self.cases.urls.values():
            is_confirmed = other.verdict == Verdict.CONFIRMED and other.case_id == url.case_id
            if is_confirmed and other.place == url.place and found.shows(other) and not found.differs_from(other):
                return other
        return None

    def _confirm_as_twin(self, url: CaseUrl, twin: CaseUrl) -> None:
        url.verdict = Verdict.CONFIRMED
        url.decided_at = twin.decided_at
        self.verified += self._reports_of(url)
        self.cases.note_verdict("A new URL shows a page that is confirmed already.")

    def _follow_dismissed(self, url: CaseUrl, found: Sighting) -> None:
        reports = self._reports_of(url)
        is_suspect = found.hits or reports or (url.is_main_page and self.name_hits)
        has_appeared = found.state == UrlState.UP and url.checked_at and not url.seen_up_at
        is_hidden_now = reports and found.state == UrlState.UNKNOWN and url.state == UrlState.UP
        if is_suspect and (found.differs_from(url) or has_appeared):
            self._add_again(url, found, "A page has changed since it was dismissed.")
        elif is_hidden_now:
            self._add_again(url, found, "A dismissed page was reported again, and can no longer be read.")
        else:
            url.fingerprint = url.fingerprint or found.fingerprint
            self._record(url, found, found.state)
            self.verified += reports

    def _follow_confirmed(self, url: CaseUrl, found: Sighting) -> None:
        cases = self.cases
        state = state_of(url, found, bool(self.name_hits))
        reports = self._reports_of(url)
        was_gone = url.state == UrlState.GONE
        if found.hits and url.fingerprint and not url.signals and not found.shows(url):
            self._add_again(url, found, "A confirmed page has been replaced by other abuse.")
            return
        if state == UrlState.UP and not cases.is_in_live_case(url):
            if not (cases.case and cases.case.pk == url.case_id and mitigation.reopen(cases.case, found.at)):
                self._add_again(url, found, "A page that was confirmed in an earlier case is up again.")
                return
        elif state == UrlState.UNKNOWN and was_gone and reports:
            self._add_again(url, found, "A page that was gone has been reported again, and cannot be read.")
            return
        self.has_returned |= state == UrlState.UP and was_gone
        if state == UrlState.UP and (found.differs_from(url) or not url.seen_up_at):
            self._take_page(url, found)
        elif state == UrlState.GONE and not was_gone and url.seen_up_at:
            add_event([url.case], "A confirmed page is gone.")
        self._record(url, found, UrlState.GONE if was_gone and state == UrlState.UNKNOWN else state)
        self.verified += reports

    def _record(self, url: CaseUrl, found: Sighting, state: UrlState) -> None:
        """Saves the outcome of a check, and when the next is due."""
        if state == UrlState.UP:
            url.seen_up_at = found.at
            url.gone_at = None
            url.quoted_at = url.quoted_at and max(url.quoted_at, found.at)  # it has been collected anew
        elif state == UrlState.GONE and url.state != UrlState.GONE:
            url.gone_at = found.at
        url.state = state
        url.obstacle = found.obstacle
        url.checked_at = found.at
        url.check_at = next_check(url)
        url.save()

    @cached_property
    def _open_reports(self) -> list[Report]:
        if not self.cases.domain.reported_at:
            return []
        return list(self.cases.domain.reports.filter(verified_at=None, reported_at__lte=self.scan.at))

    def _reports_of(self, url: CaseUrl) -> list[Report]:
        return [report for report in self._open_reports if case_reports.is_about(report, url, self.cases.domain)]

    def _update_evidence(self) -> None:
        case = self.cases.case
        if not case:
            return
        is_usable = "web" in self.scan.facts and not is_later(case.opened_at, self.scan.at)
        if not case.has_evidence and (is_usable or self.cases.is_new):
            if not self.cases.is_new:
                add_event([case], "A scan added the evidence.")
            evidence.store(case, self.scan)
        elif is_usable:
            evidence.complete(case, self.scan)
        origin = self.scan.labels.get("abuse.origin")
        if case.state in UNDECIDED and origin in Origin.values and origin not in (case.origin, Origin.UNKNOWN):
            case.origin = origin
            self.cases.is_changed = True


def _place_hit(name: str, hit: Hit, found: dict[str, Sighting]) -> None:
    """Gives a signal of the whole scan to the page that its reasons name, or else to the main page.

    The scan may know more than a page on its own shows.
    """
    reasons = " ".join(hit.reasons)
    reported = [each for key, each in found.items() if key != MAIN_PAGE]
    page = next((each for each in reported if each.document and f"{each.document.url[:300]}." in reasons), None)
    if not page and not any(name in each.hits for each in reported):
        page = found.get(MAIN_PAGE)
    if page:
        page.hits[name] = hit
        page.state = UrlState.UP


def _correct_future_dates(case: Case, scan: DomainScan) -> None:
    """Moves a case that was opened while the clock was ahead to the present, so that it can become overdue."""
    if is_ahead(case.opened_at) and not is_ahead(scan.at):
        clock_error = case.opened_at - scan.at
        case.deadline = max(scan.at, case.deadline - clock_error)
        case.opened_at = scan.at
        case.save(update_fields=["opened_at", "deadline"])
        add_event([case], "It was opened while the clock was ahead. Its dates have been corrected.")
