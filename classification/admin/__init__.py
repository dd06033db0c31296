from classification.admin import (
    cards,  # noqa: F401
    cases,  # noqa: F401
    domains,  # noqa: F401
    handovers,  # noqa: F401
    notices,  # noqa: F401
    policy,  # noqa: F401
    suspicious,  # noqa: F401
)
