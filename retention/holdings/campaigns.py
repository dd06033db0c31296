"""Campaigns. One mail is about several domains, and is put together from their rows."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from abuse import sent_log
from abuse.models import Campaign, CampaignCount, CampaignDomain, Notice
from retention.holding import SLICE
from retention.holdings import Attachment, Due, Rows, Subject, register
from retention.mentions import mentions
from retention.rows import delete_slice, until_done


class Members(Rows):
    """A holder's mail, which has the address, goes with the last of its domains."""

    def _remove(self, rows: QuerySet[Any]) -> tuple[int, set[str]]:
        """Removes a slice. Gives its size, and the addresses of the mails that went with it."""
        chosen = dict(rows.values_list("pk", "holder_notice")[:SLICE])
        CampaignDomain.objects.filter(pk__in=chosen).delete()
        emptied = Notice.objects.filter(pk__in=set(chosen.values()) - {None}, holder_members=None)
        addresses = set(emptied.values_list("to", flat=True))
        emptied.delete()
        return len(chosen), addresses

    def purge(self, due: Due) -> int:
        count, _ = self._remove(self.expired(due))  # the journal's marks expire by their own time
        return count

    def remove_slice(self, rows: QuerySet[Any]) -> int:
        count, addresses = self._remove(rows)
        if hashes := set(map(sent_log.digest, addresses)):
            journal = sent_log.SentLog()
            journal.unmark([name for name in journal.all_marks() if name.split("-")[1] in hashes])
        return count

    def download(self, subject: Subject, cutoff: datetime) -> Iterator[dict[str, Any]]:
        rows = self.about(subject).filter(collected_at__gte=cutoff, registered_again=False).order_by("pk")
        mails = [
            f"{party}_notice__{field}" for party in ("holder", "registrar") for field in ("to", "state", "sent_at")
        ]
        yield from rows.values("campaign__title", "campaign__advice", "status", "found", "collected_at", *mails)


class Campaigns(Rows):
    def remove_slice(self, rows: QuerySet[Any]) -> int:
        # One campaign may have millions of each.
        sum(until_done(lambda: delete_slice(CampaignDomain.objects.filter(campaign__in=rows))))
        sum(until_done(lambda: delete_slice(Notice.objects.filter(campaign__in=rows))))
        return delete_slice(rows)


class Searches(Rows):
    def download(self, subject: Subject, cutoff: datetime) -> list[Attachment]:
        return []  # a search is about other domains too


def _searching_for(subject: Subject) -> Q:
    searches = Campaign.objects.exclude(search="").values_list("pk", "search")
    return Q(pk__in=[pk for pk, text in searches if mentions(subject, text)])


register(Members(CampaignDomain, "web", position=45))
_campaigns = Campaigns(Campaign, "web", "created_at", domain=None, position=56)
_campaigns.models = (Campaign, CampaignCount)
register(_campaigns)
# Without its search, a campaign that is still collecting cannot go on.
_cancelled = {"search": "", "state": Campaign.State.CANCELLED, "position": None}
register(
    Searches(
        Campaign,
        "web",
        "created_at",
        domain=_searching_for,
        blank=_cancelled,
        where=~Q(search=""),
        name="searches of campaigns",
    )
)
