"""The steps after a verdict: `planning` says which is due when, and `steps` carries it out."""
