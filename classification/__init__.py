"""What a scan means: classifiers, their rules and models, and current labels."""
