"""The way from the retention pages to one domain's download and erasure."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from retention.admin.base import require
from scans.models import Domain
from scans.probes.names import BadName, normalise


def find_domain_view(request: HttpRequest) -> HttpResponse:
    require(request, "retention.add_erasure")
    typed = request.GET.get("name", "").strip()
    try:
        name = normalise(typed)
    except BadName as error:
        messages.error(request, f"That is not a domain name: {error}.")
        return redirect("admin:retention_proof_changelist")
    if domain := Domain.objects.filter(name=name).first():
        return redirect("admin:retention_erase", domain.pk)
    messages.warning(
        request, f"{name} is not among the domains. If another domain led to its pages, `zonewatch erase` removes them."
    )
    return redirect("admin:retention_proof_changelist")
