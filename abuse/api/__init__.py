from ninja import Router

from abuse.api import cases, reports, screening

router = Router()
router.add_router("", cases.router)
router.add_router("", reports.router)
router.add_router("", screening.router)
