from frontier.models.gate import AddressRate, AddressSlot, OptOut, SiteTurn

__all__ = ["AddressRate", "AddressSlot", "OptOut", "SiteTurn"]
