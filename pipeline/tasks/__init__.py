from pipeline.tasks import crawls, graph

__all__ = ["crawls", "graph"]
