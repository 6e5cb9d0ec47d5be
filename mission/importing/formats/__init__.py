"""A reader for each format. Each adds what its file holds to a `Plan`."""
