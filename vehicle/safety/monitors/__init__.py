"""Noticing each cause of a failsafe, from the measured state alone."""
