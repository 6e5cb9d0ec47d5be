"""The model that the estimator predicts with."""

from vehicle.mixer import mixer_of
from vehicle.model.hydrodynamics import hulls_of
from vehicle.model.thrusters import curves_of, thrusters_of
from vehicle.spec import VehicleSpec


class ModelPredictor:
    """The mixer, thrusters and hull of a vehicle file, as records for compiled code."""

    def __init__(self, spec: VehicleSpec) -> None:
        self.mixer, self.curves = mixer_of(spec), curves_of(spec)
        self.hulls, self.thrusters = hulls_of(spec, 1), thrusters_of(spec, 1)
