"""The objects of the zone and the relations between them, over time."""
