from django.db import models


class Revision(models.Model):
    """One row, whose number rises with each change to the domains or their labels."""

    number = models.BigIntegerField()

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"revision {self.number}"
