from ninja import Router

from reports.api import counts, map, registrar

router = Router()
router.add_router("", counts.router)
router.add_router("", map.router)
router.add_router("", registrar.router)
