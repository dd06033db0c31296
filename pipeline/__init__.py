"""The task graph: dispatch, leases, stages, classifying and finalising. It calls the other apps."""
