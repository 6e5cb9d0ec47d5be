"""The vehicle model, its identification, and the PyBullet scene built on it."""
