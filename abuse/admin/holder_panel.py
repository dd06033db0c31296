"""The holder's data on a case's page."""

from django.http import HttpRequest
from django.template.loader import render_to_string

from abuse.admin import desk
from abuse.models import Case
from classification.admin import holders


@desk.case_panels.add(70)
def holder_card(request: HttpRequest, case: Case) -> str:
    if not holders.may_see(request) or case.former_holder:  # what is stored now is the next holder's
        return ""
    facts = holders.facts(case.domain)
    return render_to_string("admin/abuse/desk/holder_card.html", {"facts": facts}) if facts else ""
