from django.apps import AppConfig
from django.db.models.signals import post_migrate


class ClassificationConfig(AppConfig):
    name = "classification"

    def ready(self) -> None:
        from classification import events
        from classification.desk import cases, policy, wording
        from classification.suspicious import receivers  # noqa: F401
        from scans.events import registered_again

        post_migrate.connect(policy.install_defaults, sender=self)
        post_migrate.connect(wording.install_defaults, sender=self)
        events.judged.connect(cases.on_judged)
        events.reported.connect(cases.on_reported)
        registered_again.connect(cases.on_registered_again)
