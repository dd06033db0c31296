"""Counts the zone once a day or more, so that no dashboard has to."""
