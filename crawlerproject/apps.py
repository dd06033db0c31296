from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps


class ProjectConfig(AppConfig):
    name = "crawlerproject"
    default = True

    def ready(self) -> None:
        from crawlerproject import celery  # noqa: F401  (makes it the app that shared tasks bind to)


class AdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "crawlerproject.site.AdminSite"
