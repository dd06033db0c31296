from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate

_CATEGORIES = [
    (10, "Suspicious", "reported"),
    (20, "Delegated again", "redelegated"),
    (30, "New", "new"),
    (100, "Others", "others"),
]


def add_default_categories(sender: AppConfig, using: str, **_: Any) -> None:
    categories = sender.get_model("Category")._default_manager.using(using)
    if not categories.exists():
        for position, name, rule in _CATEGORIES:
            categories.create(position=position, name=name, rule=rule)


class SchedulesConfig(AppConfig):
    name = "schedules"

    def ready(self) -> None:
        from scans.events import registry_data_changed
        from schedules.due_times import on_registry_data_changed

        registry_data_changed.connect(on_registry_data_changed)
        post_migrate.connect(add_default_categories, sender=self)
