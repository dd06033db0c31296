"""Only for the first migration, which is released and names this function. Cases are in `abuse`."""


def problems() -> dict[str, str]:
    return {}
