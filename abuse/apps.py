from django.apps import AppConfig
from django.db.models.signals import post_migrate


class AbuseConfig(AppConfig):
    name = "abuse"

    def ready(self) -> None:
        from abuse import cases, migrated_urls, mitigation, notice_templates, traffic
        from abuse.campaigns import members
        from abuse.hunting import receivers as hunting
        from abuse.playbooks import defaults
        from abuse.risk import former_holders, scoring
        from abuse.suspicious import receivers  # noqa: F401
        from scans.events import holders_leaving, import_done, new_registrations, queries_counted, registered_again

        post_migrate.connect(notice_templates.install_defaults, sender=self)
        post_migrate.connect(defaults.install_defaults, sender=self)
        post_migrate.connect(migrated_urls.add_fingerprints, sender=self)
        import_done.connect(mitigation.close_departed)
        holders_leaving.connect(former_holders.remember)
        registered_again.connect(cases.on_registered_again)
        registered_again.connect(members.on_registered_again)
        registered_again.connect(scoring.forget)
        new_registrations.connect(scoring.mark_pending)
        import_done.connect(scoring.score_pending)
        queries_counted.connect(traffic.on_queries_counted)
        registered_again.connect(hunting.on_registered_again)
