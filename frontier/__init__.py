"""Who may be contacted when, URL queues, and the URL Frontier service and client."""
