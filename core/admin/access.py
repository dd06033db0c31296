"""API tokens, and the groups."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.helpers import AdminForm
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, reverse
from django.utils.html import format_html

from core import accounts, tokens
from core.admin.base import ReadOnlyAdmin
from core.audit import audit
from core.groups import RULES
from core.models import Token


def _users(request: HttpRequest) -> QuerySet[User]:
    """Gives the users whose tokens this user manages: all, if this user could reset their passwords anyway."""
    everyone = User.objects.order_by("username")
    return everyone if request.user.has_perm("auth.change_user") else everyone.filter(pk=request.user.pk or 0)


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What will use it.")
    user = forms.ModelChoiceField(User.objects.none(), help_text="The token can never do more than this user.")
    scopes = forms.MultipleChoiceField(
        choices=[(name, f"{name}: {meaning}") for name, meaning in tokens.SCOPES.items()],
        widget=forms.CheckboxSelectMultiple,
    )
    days = forms.IntegerField(
        label="Days until it expires", min_value=1, max_value=tokens.LONGEST, required=False, help_text="Empty: never."
    )


@admin.register(Token)
class TokenAdmin(ReadOnlyAdmin):
    list_display = ["name", "prefix", "user", "scope_list", "state", "used_at", "expires_at"]
    list_display_links = None
    list_select_related = ["user"]
    csv_fields = {"button": []}

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.changelist_view, "changelist", "view"),
            self.route("add/", self.issue, "add", "add"),
            self.route("<int:pk>/revoke/", self.revoke, "revoke", "change", post=True),
        ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("core.add_token")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return Token.objects.filter(user__in=_users(request))

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        if request.user.has_perm("core.change_token"):
            return [*self.list_display, "button"]
        return list(self.list_display)

    @admin.display(description="Scopes")
    def scope_list(self, token: Token) -> str:
        return ", ".join(token.scopes)

    @admin.display(description="")
    def button(self, token: Token) -> str:
        if token.state != "valid":
            return ""
        url = reverse("admin:core_token_revoke", args=[token.pk])
        # The list is inside a form already, which carries the CSRF token.
        return format_html('<input type="submit" formaction="{}" value="Revoke">', url)

    def issue(self, request: HttpRequest) -> HttpResponse:
        form: Any = TokenForm(request.POST or None, initial={"user": request.user.pk, "scopes": ["read"]})
        form.fields["user"].queryset = _users(request).filter(is_active=True)
        if form.is_valid():
            token, secret = tokens.issue(actor=str(request.user), **form.cleaned_data)
            return self.page(request, "admin/core/token/issued.html", "Your new token", token=token, secret=secret)
        fields = AdminForm(form, [(None, {"fields": list(form.fields)})], {})
        return self.page(request, "admin/submit_form.html", "Add API token", adminform=fields, button="Make the token")

    def revoke(self, request: HttpRequest, pk: int) -> HttpResponse:
        token = get_object_or_404(self.get_queryset(request), pk=pk)
        tokens.revoke(token, str(request.user))
        self.message_user(request, f"{token} is revoked.")
        return redirect("admin:core_token_changelist")


class GroupAdmin(auth_admin.GroupAdmin):
    """Keeps the ready-made groups read-only: an upgrade rebuilds them, so an edit would be lost."""

    actions = None
    list_display = ["name", "kind"]

    def kind(self, group: Group) -> str:
        return "ready-made, and kept up to date by zonewatch" if group.name in RULES else "your own"

    def has_change_permission(self, request: HttpRequest, obj: Group | None = None) -> bool:
        return super().has_change_permission(request, obj) and not (obj and obj.name in RULES)

    def has_delete_permission(self, request: HttpRequest, obj: Group | None = None) -> bool:
        return super().has_delete_permission(request, obj) and not (obj and obj.name in RULES)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        group = form.instance
        before = accounts.group_rights(group)
        super().save_related(request, form, formsets, change)
        if change and "name" in form.changed_data:
            audit(str(request.user), "group renamed", f"{form.initial['name']} to {group}")
        after = accounts.group_rights(group)
        if not change or before != after:
            action = "group's rights changed" if change else "group added"
            audit(str(request.user), action, accounts.describe_rights(group.name, before, after))

    def delete_model(self, request: HttpRequest, obj: Group) -> None:
        audit(str(request.user), "group removed", obj.name)
        super().delete_model(request, obj)


admin.site.unregister(Group)
admin.site.register(Group, GroupAdmin)
