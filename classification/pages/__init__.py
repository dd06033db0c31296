"""What the page classifiers share: one reading of a page, phrase matching, models and fingerprints."""
