from django.http import HttpRequest
from ninja import Router

from retention.proof import ProofReport, proof
from scans.access.api import Needs

router = Router(tags=["retention"])


@router.get("/retention/proof", response=ProofReport, auth=Needs("read", "retention.view_proof"))
def proof_of_retention(request: HttpRequest) -> ProofReport:
    """Each data class's limit, and the oldest item that is really stored."""
    return proof()
