"""The `divetree` command: one module per command, each with `register(app)`."""
