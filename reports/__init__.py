"""Dashboards, public statistics, the map and exports."""
