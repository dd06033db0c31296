from ninja import Router

from classification.api import domains

router = Router()
router.add_router("", domains.router)
