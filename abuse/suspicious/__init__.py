"""Reports of suspicious names and URLs, from people and from feeds."""
