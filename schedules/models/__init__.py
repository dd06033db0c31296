from schedules.models.categories import Category, Interval, Membership, Replan
from schedules.models.controls import Host, Operator, Pause, Worker
from schedules.models.crawls import Crawl, CrawledPage
from schedules.models.outages import KnownServer, ScanOutage
from schedules.models.public import AboutPage, Complaint, Conduct
from schedules.models.rendering import RenderPolicy
from schedules.models.runs import Batch, GroupResult, Intake, Job, JobPart, Run

__all__ = [
    "AboutPage",
    "Batch",
    "Category",
    "Complaint",
    "Conduct",
    "Crawl",
    "CrawledPage",
    "GroupResult",
    "Host",
    "Intake",
    "Interval",
    "Job",
    "JobPart",
    "KnownServer",
    "Membership",
    "Operator",
    "Pause",
    "RenderPolicy",
    "Replan",
    "Run",
    "ScanOutage",
    "Worker",
]
