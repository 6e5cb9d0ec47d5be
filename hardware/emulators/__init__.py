"""Serve any `Vehicle` over a real protocol on loopback, so that a deployment can be dry-run."""
