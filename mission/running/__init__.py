"""Flying a scenario, and what is kept of it."""
