from ninja import Router

from classification.api import reports

router = Router()
router.add_router("", reports.router)
