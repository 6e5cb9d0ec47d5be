"""The supervisor between every skill and every vehicle, and the settings that scenarios give it."""
