"""The code that talks to other people's servers. Plain Python: no Django, no Celery."""
