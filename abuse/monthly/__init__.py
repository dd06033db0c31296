"""The monthly report of the abuse desk."""
