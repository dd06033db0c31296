"""DNS results of RIPE Atlas: reading them, storing them, and comparing them with our scans."""
