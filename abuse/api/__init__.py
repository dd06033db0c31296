from ninja import Router

from abuse.api import reports

router = Router()
router.add_router("", reports.router)
