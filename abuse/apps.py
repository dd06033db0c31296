from django.apps import AppConfig
from django.db.models.signals import post_migrate


class AbuseConfig(AppConfig):
    name = "abuse"

    def ready(self) -> None:
        from abuse import cases, notice_templates
        from abuse.suspicious import receivers  # noqa: F401
        from scans.events import registered_again

        post_migrate.connect(notice_templates.install_defaults, sender=self)
        registered_again.connect(cases.on_registered_again)
