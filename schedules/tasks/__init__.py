from schedules.tasks import graph

__all__ = ["graph"]
