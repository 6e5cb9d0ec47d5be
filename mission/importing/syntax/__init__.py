"""JSON, XML and written numbers, read with the lines that they stand on."""
