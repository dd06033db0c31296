from ninja import Router

from abuse.api import reports, screening

router = Router()
router.add_router("", reports.router)
router.add_router("", screening.router)
