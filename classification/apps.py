from django.apps import AppConfig
from django.db.models.signals import post_migrate


class ClassificationConfig(AppConfig):
    name = "classification"

    def ready(self) -> None:
        from classification import policy

        post_migrate.connect(policy.install_defaults, sender=self)
