from ninja import Router

from schedules.api import crawls, runs

router = Router()
router.add_router("", runs.router)
router.add_router("", crawls.router)
