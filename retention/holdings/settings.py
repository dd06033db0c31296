"""What the operator and the registry supply. No scan collected it."""

from django.contrib.auth.models import Group, Permission, User
from django.contrib.contenttypes.models import ContentType
from django_celery_beat import models as beat

from classification.models import Threshold, WatchedBrand
from core.models import Alarm, AuditEntry
from frontier.models import AddressRate, OptOut
from retention.holdings import exempt
from scans.models import Domain, Limit, Registration, Revision, Zone
from schedules.models import (
    Batch,
    Category,
    Host,
    Interval,
    Membership,
    Operator,
    Pause,
    RenderPolicy,
    Replan,
    Run,
    Worker,
)

exempt("The registry's own list of names, with their schedule. Erasure clears the contact.", Domain, Zone)
exempt("What the registry knows of a name's holder. Erasure removes it, and the download has it.", Registration)
exempt("A request to be left alone, which has to last until it is withdrawn.", OptOut)
exempt("Settings that an admin chose.", AddressRate, Category, Interval, Limit, Membership, Operator, Pause)
exempt("Which pages admins want rendered.", RenderPolicy)
exempt("What admins decided about the abuse signals.", Threshold, WatchedBrand)
exempt("Our own machines and the progress of their work. They name no domain.", Batch, Host, Replan, Run, Worker)
exempt("The record of what the installation and its users did. Erasure takes the domain's name out.", Alarm, AuditEntry)
exempt("A count of changes. It names no domain.", Revision)
exempt("Staff accounts and their rights.", ContentType, Group, Permission, User)
exempt(
    "The timetable of periodic tasks.",
    beat.ClockedSchedule,
    beat.CrontabSchedule,
    beat.IntervalSchedule,
    beat.PeriodicTask,
    beat.PeriodicTasks,
    beat.SolarSchedule,
)
