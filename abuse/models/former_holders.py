from django.db import models

from abuse.models.cases import Case


class FormerHolderDetail(models.Model):
    """The holder ID, e-mail address or phone behind a confirmed case, kept once its name has a new holder."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="former_holder_details")
    digest = models.CharField(max_length=64, db_index=True)  # it is only compared, and never shown

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"former holder's detail {self.pk}"
