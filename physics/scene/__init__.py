"""The PyBullet scene: a fleet for training, or one simulated vehicle with sensors and faults.

`world` and `faults` are plain data, and import neither PyBullet nor numba.
"""
