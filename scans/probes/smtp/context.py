"""What the mail probe is given beyond what every probe gets."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from scans.probes.contacts import Contact
from scans.probes.contract import ProbeContext


@dataclass(frozen=True)
class MailContext(ProbeContext):
    greeting_timeout: float = 60
    ports: tuple[int, ...] = (25, 465, 587)
    asks_by_name: bool = True  # connects again for the certificate that a shared server shows to each host name
    # Hears how servers received us on port 25, before that is shared. Raises Blocked if the failures are ours.
    review: Callable[[ProbeContext, Collection[Contact]], None] = lambda context, contacts: None
    # If it is set, other threads may use `gate`, `shared` and `review` too, and call it afterwards.
    close_database: Callable[[], None] | None = None

    @staticmethod
    def of(context: ProbeContext) -> "MailContext":
        """Extends a plain context, in which a greeting gets the time of any other exchange."""
        if isinstance(context, MailContext):
            return context
        return MailContext(**vars(context), greeting_timeout=context.connector.timeout)
