from abuse.models.alerts import Alert, AlertChannel
from abuse.models.campaigns import Campaign, CampaignCount, CampaignDomain
from abuse.models.case_items import CaseSignal, CaseUrl
from abuse.models.cases import Case, CaseEvent, MergedCase
from abuse.models.evidence import CaseTrait, Evidence, EvidencePage, PageTraits
from abuse.models.feeds import Feed, FeedEntry
from abuse.models.former_holders import FormerHolderDetail
from abuse.models.hosters import Hoster
from abuse.models.hunting import Hunt, HuntMatch, IndexedPage, PageIndicator, RuleMatch, StandingRule
from abuse.models.inbox import FormUse, InboxLink, InboxMessage, MailboxPosition, ReportForm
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
from abuse.models.past_cases import PastCase
from abuse.models.playbooks import Playbook, PlaybookRun, PlaybookStep
from abuse.models.report_lists import DroppedEntry, ReportList, WaitingReport
from abuse.models.reports import Report
from abuse.models.suspensions import RegistryRequest, RegistryWebhook

__all__ = [
    "Alert",
    "AlertChannel",
    "Campaign",
    "CampaignCount",
    "CampaignDomain",
    "Case",
    "CaseEvent",
    "CaseSignal",
    "CaseTrait",
    "CaseUrl",
    "Disclosure",
    "DroppedEntry",
    "Evidence",
    "EvidencePage",
    "Fault",
    "Feed",
    "FeedEntry",
    "FormUse",
    "FormerHolderDetail",
    "Hoster",
    "Hunt",
    "HuntMatch",
    "InboxLink",
    "InboxMessage",
    "IndexedPage",
    "MailboxPosition",
    "MergedCase",
    "Notice",
    "NoticeSettings",
    "NoticeTemplate",
    "PageIndicator",
    "PageTraits",
    "PastCase",
    "Playbook",
    "PlaybookRun",
    "PlaybookStep",
    "Recipient",
    "Registrar",
    "RegistryRequest",
    "RegistryWebhook",
    "Report",
    "ReportForm",
    "ReportList",
    "RuleMatch",
    "SentMark",
    "StandingRule",
    "WaitingReport",
]
