"""One-file HTML pages: the writer that all plots share, and the report of a dive."""
