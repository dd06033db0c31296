"""Classifiers, labels and findings; abuse reports, cases and notices."""
