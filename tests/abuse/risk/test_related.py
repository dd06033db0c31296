from abuse.models import Case
from tests.abuse.risk.registrations import ago, decide, row


def related(client, name):
    """Follows each link under Related domains. Gives the names that it lists, by its kind."""
    case = Case.objects.current().get(domain__name=f"{name}.test")
    found = {}
    for group in client.get(f"/admin/abuse/case/{case.pk}/change/").context["details"].related_counts:
        query = {"kind": group.pivot.kind, "value": group.pivot.value, "all": 1}
        page = client.get(f"/admin/abuse/case/{case.pk}/related/", query)
        found[group.pivot.kind] = [each.domain.name for each, _ in page.context["related_domains"]]
    return found


def test_domains_are_related_by_holder_address_phone_and_minute(register, client_of):
    at = ago(days=50).replace(hour=10)
    register(
        row("bad", created=at, registrar="One", holder_id="H1", email="c@mail.test", phone="+31.612345678"),
        row("id", 60, holder_id="h1"),
        row("address", 60, email="C@mail.test"),
        row("phone", 60, phone="31612345678"),
        row("minute", created=at.replace(second=59), registrar="One"),
        row("elsewhere", created=at, registrar="Two", email="other@mail.test"),
    )
    [case_id] = decide(["bad"])
    assert related(client_of("abuse analyst"), "bad") == {
        "holder_id": ["id.test"],
        "contact": ["address.test"],
        "holder_phone": ["phone.test"],
        "minute": ["minute.test"],
    }
    outsider = client_of("abuse.view_case")
    assert related(outsider, "bad") == {"minute": ["minute.test"]}
    assert outsider.get(f"/admin/abuse/case/{case_id}/related/", {"kind": "contact", "value": ""}).status_code == 404


def test_a_privacy_service_a_reseller_and_a_date_without_a_time_relate_nobody(register, client_of):
    day = {"created": ago(days=50).date(), "registrar": "One"}
    register(
        *(row(f"hidden{n}", holder="Domains By Proxy", email="all@shield.test", **day) for n in range(3)),
        *(row(f"client{n}", holder=f"Client {n % 11}", email="info@reseller.test", **day) for n in range(12)),
    )
    decide(["hidden0", "client0"])
    analyst = client_of("abuse analyst")
    assert related(analyst, "hidden0") == {}
    assert related(analyst, "client0") == {"holder_name": ["client11.test"]}
