from retention.models.records import Decision, Erasure, OldCopy, Policy, Proof, Purge

__all__ = ["Decision", "Erasure", "OldCopy", "Policy", "Proof", "Purge"]
