from ninja import Router

from abuse.api import cases, reports, screening
from abuse.hunting import api as hunting

router = Router()
router.add_router("", cases.router)
router.add_router("", reports.router)
router.add_router("", screening.router)
router.add_router("", hunting.router)
