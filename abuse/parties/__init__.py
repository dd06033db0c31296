"""Who is told of a case, at which address, and in which language."""
