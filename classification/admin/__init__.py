from classification.admin import (
    policy,  # noqa: F401
    suspicious,  # noqa: F401
)
