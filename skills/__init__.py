"""Velocity skills, learned and classical, and all that trains and scores them."""

from skills.loading import load_skill

__all__ = ["load_skill"]
