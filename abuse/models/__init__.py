from abuse.models.cases import Case, CaseEvent, CaseTrait, Evidence, EvidencePage, PageTraits
from abuse.models.feeds import Feed, FeedEntry
from abuse.models.notices import (
    Disclosure,
    Fault,
    Notice,
    NoticeSettings,
    NoticeTemplate,
    Recipient,
    Registrar,
    SentMark,
)
from abuse.models.report_lists import DroppedEntry, ReportList, WaitingReport
from abuse.models.reports import Report

__all__ = [
    "Case",
    "CaseEvent",
    "CaseTrait",
    "Disclosure",
    "DroppedEntry",
    "Evidence",
    "EvidencePage",
    "Fault",
    "Feed",
    "FeedEntry",
    "Notice",
    "NoticeSettings",
    "NoticeTemplate",
    "PageTraits",
    "Recipient",
    "Registrar",
    "Report",
    "ReportList",
    "SentMark",
    "WaitingReport",
]
