"""The documented import path of the estimator's model. It needs no PyBullet."""

from vehicle.navigation.predictor import ModelPredictor

__all__ = ["ModelPredictor"]
