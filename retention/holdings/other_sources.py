"""What is imported about domains from outside our scans: query counts, and the answers of RIPE Atlas."""

from reports.atlas import importing as atlas
from reports.models import Sighting
from retention.holdings import Rows, exempt, register
from scans.models import QueryWeek, TrafficSource
from scans.traffic import weeks

register(Rows(QueryWeek, weeks.DATA_CLASS, "starts_at", keep=weeks.KEEP))
register(Rows(Sighting, atlas.DATA_CLASS, "seen_at"))
exempt("Where the query counts come from. They name no domain.", TrafficSource)
