"""Turning the plans of other tools into scenarios."""
