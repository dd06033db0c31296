from ninja import Router

from retention.api import proof

router = Router()
router.add_router("", proof.router)
