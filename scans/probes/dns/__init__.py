"""The `dns` scan: records, the delegation and DNSSEC."""
