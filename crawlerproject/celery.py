from celery import Celery

app = Celery("zonewatch")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()  # threads other than the first would otherwise get an app of their own
