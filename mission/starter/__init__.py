"""The folder that a new user starts from."""
