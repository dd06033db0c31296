from django.core.validators import MinValueValidator
from django.db import models
from django.utils import timezone


class Limit(models.Model):
    """A change to a data class's maximum age. Earlier rows stay, because they still bind the data of their time."""

    data_class = models.CharField(max_length=30)
    days = models.PositiveIntegerField(validators=[MinValueValidator(1)])
    starts_at = models.DateTimeField(default=timezone.now)
    set_at = models.DateTimeField(default=timezone.now, editable=False)
    set_by = models.CharField(max_length=150, editable=False)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(days__gte=1), name="limit_is_positive")]

    def __str__(self) -> str:
        return f"{self.data_class}: {self.days} days from {self.starts_at:%Y-%m-%d}"
