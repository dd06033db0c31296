from schedules.tasks import crawls, graph, mail_port

__all__ = ["crawls", "graph", "mail_port"]
