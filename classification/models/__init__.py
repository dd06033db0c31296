from classification.models.cases import Case, CaseEvent, CaseTrait, Evidence, EvidencePage, PageTraits
from classification.models.feeds import Feed, FeedEntry
from classification.models.notices import (
    Disclosure,
    Fault,
    Notice,
    NoticeSettings,
    NoticeTemplate,
    Recipient,
    Registrar,
)
from classification.models.policy import Threshold, WatchedBrand
from classification.models.profiles import Profile
from classification.models.reports import Report

__all__ = [
    "Case",
    "CaseEvent",
    "CaseTrait",
    "Disclosure",
    "Evidence",
    "EvidencePage",
    "Fault",
    "Feed",
    "FeedEntry",
    "Notice",
    "NoticeSettings",
    "NoticeTemplate",
    "PageTraits",
    "Profile",
    "Recipient",
    "Registrar",
    "Report",
    "Threshold",
    "WatchedBrand",
]
