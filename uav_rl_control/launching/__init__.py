"""Which processes a flight needs, and running them."""
