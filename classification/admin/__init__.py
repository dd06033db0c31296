from classification.admin import (
    domains,  # noqa: F401
    policy,  # noqa: F401
    suspicious,  # noqa: F401
)
