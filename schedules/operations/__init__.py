"""Running the crawler: hosts, pauses, outages, the operator and complaints."""
