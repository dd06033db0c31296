from retention.models.records import Decision, Erasure, Inventory, OldCopy, Policy, Proof, Purge

__all__ = ["Decision", "Erasure", "Inventory", "OldCopy", "Policy", "Proof", "Purge"]
