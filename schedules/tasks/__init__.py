from schedules.tasks import crawls, graph

__all__ = ["crawls", "graph"]
