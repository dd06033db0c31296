"""One module per classifier. Every module here is imported, so a new one needs no other edit."""
