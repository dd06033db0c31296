from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate


class ClassificationConfig(AppConfig):
    name = "classification"

    def ready(self) -> None:
        from classification import policy, version_query

        post_migrate.connect(policy.install_defaults, sender=self)
        connection_created.connect(version_query.add_sqlite_function)
