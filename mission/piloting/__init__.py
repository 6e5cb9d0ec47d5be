"""How steps turn the measured state into velocity references, tick by tick."""
