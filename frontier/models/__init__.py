from frontier.models.gate import AddressRate, AddressSlot, OptOut, SiteTurn
from frontier.models.queues import FrontierNode, FrontierState, Queue, QueuedCrawl, QueuedUrl

__all__ = [
    "AddressRate",
    "AddressSlot",
    "FrontierNode",
    "FrontierState",
    "OptOut",
    "Queue",
    "QueuedCrawl",
    "QueuedUrl",
    "SiteTurn",
]
