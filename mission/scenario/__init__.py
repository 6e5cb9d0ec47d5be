"""Scenario files: their schema, their loading and their reference."""
