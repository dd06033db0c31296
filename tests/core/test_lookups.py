"""No list can be filtered by a field that it does not offer as a filter, whoever asks."""

import pytest
from django.contrib import admin
from django.urls import get_resolver, reverse

from core.groups import RULES


def lookups_on(model):
    """Ways to spell out each field of a model, and each field of what it points at."""
    for field in model._meta.get_fields():
        yield f"{field.name}__startswith"
        yield f"{field.name}__gt"
        if field.related_model:
            yield from (f"{field.name}__{other.name}__isnull" for other in field.related_model._meta.fields)


@pytest.mark.parametrize("group", RULES)
def test_every_list_allows_only_its_own_filters(staff, rf, group):
    assert get_resolver().url_patterns  # which loads the admin's pages
    request = rf.get("/")
    request.user = staff(group)
    allowed = [
        (model._meta.label, lookup)
        for model, page in admin.site._registry.items()
        for lookup in lookups_on(model)
        if page.lookup_allowed(lookup, "a", request)
    ]
    assert len(admin.site._registry) > 30
    assert allowed == []


@pytest.mark.parametrize("query", ["contact__startswith=a", "contact=a", "reported_at__isnull=False"])
@pytest.mark.parametrize("download", ["", "&_csv=1"])
def test_a_researcher_cannot_spell_out_a_hidden_field(client_of, query, download):
    reply = client_of("researcher").get(f"/admin/scans/domain/?{query}{download}")
    assert (reply.status_code, "no such filter" in reply.text) == (400, True)


def test_every_filter_that_a_list_offers_works(admin_client):
    assert get_resolver().url_patterns
    tried = 0
    for model, page in admin.site._registry.items():
        if not page.list_filter:
            continue
        url = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        changelist = admin_client.get(url).context["cl"]
        for spec in changelist.filter_specs:
            for choice in spec.choices(changelist):
                assert admin_client.get(url + choice.get("query_string", "")).status_code == 200, choice
                tried += 1
    assert tried > 30
