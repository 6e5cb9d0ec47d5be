"""Flying a scenario many times, each with another vehicle, current and faults."""
