from typing import Any

from django.apps import AppConfig, apps
from django.contrib.admin import apps as admin_apps
from django.db.models.signals import post_migrate


def build_groups_last(sender: AppConfig, using: str, **kwargs: Any) -> None:
    """Builds the groups after the last app's migrations, because they need the permissions of all apps."""
    from django.contrib.auth.management import create_permissions

    from core.groups import build_groups

    if sender is [each for each in apps.get_app_configs() if each.models_module][-1]:
        create_permissions(sender, verbosity=0, using=using)
        build_groups(using)


class ProjectConfig(AppConfig):
    name = "crawlerproject"
    default = True

    def ready(self) -> None:
        from crawlerproject import celery  # noqa: F401  (makes it the app that shared tasks bind to)

        post_migrate.connect(build_groups_last)


class AdminConfig(admin_apps.SimpleAdminConfig):
    """Leaves the admin's pages for the URLs to load, so that commands and workers start without them."""

    default = False
    default_site = "crawlerproject.site.AdminSite"
