from retention.models.records import Erasure, Policy, Proof, Purge

__all__ = ["Erasure", "Policy", "Proof", "Purge"]
