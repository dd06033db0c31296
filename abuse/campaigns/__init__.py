"""Campaigns: telling the holders and registrars of a list of domains, and following how many are still affected."""
