from django.apps import AppConfig
from django.db.models.signals import post_migrate


class AbuseConfig(AppConfig):
    name = "abuse"

    def ready(self) -> None:
        from abuse import cases, wording
        from abuse.suspicious import receivers  # noqa: F401
        from classification import events
        from scans.events import registered_again

        post_migrate.connect(wording.install_defaults, sender=self)
        events.reported.connect(cases.on_reported)
        registered_again.connect(cases.on_registered_again)
