"""Learned obstacle avoidance on a vehicle's range beams. Flying it needs no torch."""
