from ninja import Router

from schedules.api import runs

router = Router()
router.add_router("", runs.router)
