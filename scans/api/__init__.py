from ninja import Router

from scans.api import domains, imports

router = Router()
router.add_router("", domains.router)
router.add_router("", imports.router)
