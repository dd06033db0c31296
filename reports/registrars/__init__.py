"""What a registrar sees of its own domains, and how registrars compare. Every query here starts from its name."""
