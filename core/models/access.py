from django.db import models


class KeyCheck(models.Model):
    """One encrypted text, which shows whether a machine has this database's key."""

    ciphertext = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return "key check"


class SignInPolicy(models.Model):
    """Who needs a second factor. There is at most one row."""

    class Required(models.TextChoices):
        NOBODY = "nobody", "nobody"
        PASSWORD = "password", "everyone who signs in with a password"
        EVERYONE = "everyone", "everyone, also after single sign-on"

    second_factor = models.CharField(
        "require a second factor of",
        max_length=10,
        choices=Required,
        default=Required.NOBODY,
        help_text="Whoever has none must set up an authenticator app before any other page opens. That includes you.",
    )

    class Meta:
        verbose_name = verbose_name_plural = "sign-in policy"
        default_permissions = ("view", "change")

    def __str__(self) -> str:
        return f"A second factor is required of {self.get_second_factor_display()}"

    @classmethod
    def current(cls) -> "SignInPolicy":
        return cls.objects.first() or cls(pk=1)
