"""The operator's live views of a dive: the terminal with its keys, and the console page."""
