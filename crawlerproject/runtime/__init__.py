"""Runs Celery's worker and beat: as processes of their own on a cluster, or as threads of a command when embedded."""
