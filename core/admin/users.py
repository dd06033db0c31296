"""Users, and the sign-in policy."""

from importlib import import_module
from typing import Any

from allauth.mfa.models import Authenticator
from django import forms
from django.apps import apps
from django.contrib import admin
from django.contrib.admin.helpers import AdminForm
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern

from core import accounts
from core.admin.base import ReadOnlyAdmin
from core.audit import audit
from core.models import SignInPolicy, Token


class UserAdmin(auth_admin.UserAdmin[User]):
    list_display = ["username", "email", "first_name", "last_name", "is_staff", "second_factor"]
    actions = ["reset_second_factor"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        authenticators = Authenticator.objects.filter(user=OuterRef("pk"))
        return super().get_queryset(request).annotate(has_second_factor=Exists(authenticators))

    @admin.display(boolean=True)
    def second_factor(self, user: Any) -> bool:
        return bool(user.has_second_factor)

    @admin.action(description="Reset the second factor", permissions=["change"])
    def reset_second_factor(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        names = [user.username for user in queryset if accounts.reset_second_factor(user, str(request.user))]
        self.message_user(request, f"Removed the second factor of {', '.join(names) or 'nobody'}.")

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        form.state_before = accounts.user_state(obj.pk)
        super().save_model(request, obj, form, change)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        accounts.audit_user(str(request.user), form.state_before, form.instance.pk)

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        user = self.get_object(request, id)
        with accounts.auditing_user(str(request.user), user.pk if user else None):
            return super().user_change_password(request, id, form_url)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Lets tokens go with their user. Nobody may delete one by itself, so Django would refuse."""
        objects, counts, lacking, protected = super().get_deleted_objects(objs, request)
        return objects, counts, lacking - {str(Token._meta.verbose_name)}, protected

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        audit(str(request.user), "user removed", obj.username)
        super().delete_model(request, obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        for user in queryset:
            self.delete_model(request, user)


class SignInPolicyForm(forms.ModelForm[SignInPolicy]):
    class Meta:
        model = SignInPolicy
        fields = ["second_factor"]


@admin.register(SignInPolicy)
class SignInPolicyAdmin(ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.edit, "changelist", "view")]

    def edit(self, request: HttpRequest) -> HttpResponse:
        form: Any = SignInPolicyForm(request.POST or None, instance=SignInPolicy.current())
        if form.is_bound and not request.user.has_perm("core.change_signinpolicy"):
            raise PermissionDenied
        if form.is_valid():
            policy = form.save()
            audit(str(request.user), "sign-in policy set", str(policy))
            self.message_user(request, f"{policy}.")
            return redirect(request.path)
        fields = AdminForm(form, [(None, {"fields": list(form.fields)})], {})
        return self.page(request, "admin/submit_form.html", "Sign-in policy", adminform=fields, button="Save")


admin.site.unregister(User)
admin.site.register(User, UserAdmin)

# allauth's own pages would store a provider's secret unencrypted, and change sign-ins with no audit entry.
for _app in ("account", "mfa", "socialaccount"):
    import_module(f"allauth.{_app}.admin")  # or it might register them after this
    admin.site.unregister(
        [model for model in apps.get_app_config(_app).get_models() if admin.site.is_registered(model)]
    )
