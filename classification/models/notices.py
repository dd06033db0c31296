"""Only for the first migration, which is released and names this function. Notices are in `abuse`."""


def usual_fault_codes() -> list[str]:
    return []
