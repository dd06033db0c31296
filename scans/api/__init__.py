from ninja import Router

from scans.api import imports

router = Router()
router.add_router("", imports.router)
