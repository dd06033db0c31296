"""Letting registrars in: the switch, and the registrar on a user's form."""

from typing import Any

from allauth.socialaccount.models import SocialAccount
from django import forms
from django.contrib import admin
from django.contrib.auth.forms import AdminUserCreationForm, UserChangeForm
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern

from abuse.models import Registrar
from core.admin.base import ReadOnlyAdmin
from core.admin.users import UserAdmin
from core.models import Membership, RegistrarAccess
from core.registrars import set_access, set_registrar
from reports.counts.freshness import current_snapshot
from reports.counts.reading import registrar_sizes

_STAFF_RIGHTS = ("is_staff", "is_superuser", "groups", "user_permissions")


def _registrar_choices() -> list[tuple[str, str]]:
    snapshot = current_snapshot()
    sizes = registrar_sizes(snapshot.day, None) if snapshot else {}
    names = {*sizes, *Registrar.objects.values_list("name", flat=True)}
    names.update(Membership.objects.values_list("registrar", flat=True))
    known = [(name, f"{name} ({sizes.get(name, 0):,})") for name in sorted(names - {""}, key=str.casefold)]
    return [("", "None: works for the registry"), *known]


class RegistrarField(forms.ModelForm[User]):
    registrar = forms.ChoiceField(
        required=False,
        choices=_registrar_choices,
        help_text="A registrar's user sees its domains, and nothing else. A change revokes the API tokens.",
    )

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if not self.instance.pk:
            return
        self.initial["registrar"] = Membership.registrar_of(self.instance.pk) or ""
        if SocialAccount.objects.filter(user=self.instance).exists():
            self.fields["registrar"].disabled = True
            self.fields["registrar"].help_text = "The identity provider decides this at each sign-in."

    def clean(self) -> dict[str, Any] | None:
        cleaned = super().clean()
        if self.cleaned_data.get("registrar") and any(self.cleaned_data.get(name) for name in _STAFF_RIGHTS):
            self.add_error("registrar", "A registrar's user cannot have staff status, groups or permissions.")
        return cleaned


class AddUserForm(RegistrarField, AdminUserCreationForm):  # type: ignore[type-arg]
    pass


class ChangeUserForm(RegistrarField, UserChangeForm):  # type: ignore[type-arg]
    pass


class UserWithRegistrarAdmin(UserAdmin):
    add_form = AddUserForm
    form = ChangeUserForm
    list_display = [*UserAdmin.list_display, "registrar"]
    search_fields = [*UserAdmin.search_fields, "membership__registrar"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).select_related("membership")

    def get_fieldsets(self, request: HttpRequest, obj: User | None = None) -> Any:
        (title, first), *others = super().get_fieldsets(request, obj)
        return [(title, {**first, "fields": [*first["fields"], "registrar"]}), *others]

    @admin.display(ordering="membership__registrar")
    def registrar(self, user: User) -> str:
        return str(getattr(user, "membership", ""))

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        set_registrar(obj, form.cleaned_data["registrar"] or None, str(request.user))


admin.site.unregister(User)
admin.site.register(User, UserWithRegistrarAdmin)


@admin.register(RegistrarAccess)
class RegistrarAccessAdmin(ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.switch, "changelist", "view")]

    def switch(self, request: HttpRequest) -> HttpResponse:
        if request.method != "POST":
            context = {"enabled": RegistrarAccess.is_on(), "logins": Membership.objects.count()}
            return self.page(request, "admin/reports/registrar_access.html", "Registrars' access", **context)
        if not request.user.has_perm("core.change_registraraccess"):
            raise PermissionDenied
        enabled = request.POST.get("enabled") == "yes"
        set_access(enabled, str(request.user))
        self.message_user(request, "Registrars can sign in." if enabled else "Registrars are shut out.")
        return redirect(request.path)
