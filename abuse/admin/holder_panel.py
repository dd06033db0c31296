"""The holder's data and all reasons for registration risk, on a case's page."""

from django.http import HttpRequest
from django.template.loader import render_to_string

from abuse.admin import desk
from abuse.models import Case
from classification import risk
from classification.admin import holders


@desk.case_panels.add(10)
def holder_card(request: HttpRequest, case: Case) -> str:
    if not holders.may_see(request) or case.former_holder:  # what is stored now is the next holder's
        return ""
    facts = holders.facts(case.domain)
    found = risk.load([case.domain]).get(case.domain_id)
    context = {"facts": facts, "risk": found if found and found.score and found.reasons else None}
    return render_to_string("admin/abuse/desk/holder_card.html", context) if any(context.values()) else ""
