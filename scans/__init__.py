"""Domains, scan types, probes and what they measured."""
