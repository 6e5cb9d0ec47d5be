"""What a scenario's sensor faults do to the channels of one vehicle."""

import math
from collections.abc import Iterable

import numpy as np

from physics.scene.faults import (
    AccelerometerFrozen,
    AccelerometerLoss,
    AltitudeFrozen,
    AltitudeLoss,
    AttitudeFrozen,
    AttitudeStale,
    DepthFrozen,
    DepthStale,
    DvlDropouts,
    DvlFrozen,
    DvlLoss,
    Fault,
    FixLoss,
    LinkLoss,
    RangesLoss,
    SensorBias,
    SensorDelay,
    SensorOutliers,
    TransientFault,
)
from physics.sensors.channels import FAULT_FIELDS
from physics.sensors.signals import RANGES_SIGNAL
from physics.sensors.simulated_sensors import DVL_SENSORS, SimulatedSensors
from vehicle.navigation.samples import Sensor

SILENCED_SENSORS: dict[type[Fault], tuple[Sensor, ...]] = {
    AttitudeStale: (Sensor.ATTITUDE, Sensor.ACCELEROMETER),
    AccelerometerLoss: (Sensor.ACCELEROMETER,),
    DepthStale: (Sensor.DEPTH,),
    DvlLoss: DVL_SENSORS,
    AltitudeLoss: (Sensor.ALTITUDE,),
    FixLoss: (Sensor.FIX,),
    RangesLoss: (Sensor.RANGES,),
}
FROZEN_SENSORS: dict[type[Fault], Sensor] = {
    AttitudeFrozen: Sensor.ATTITUDE,
    AccelerometerFrozen: Sensor.ACCELEROMETER,
    DepthFrozen: Sensor.DEPTH,
    DvlFrozen: Sensor.VELOCITY,
    AltitudeFrozen: Sensor.ALTITUDE,
}
# The fields of `SensorBias` that offset each sensor's values, and their factor to SI units.
BIAS_FIELDS = {
    Sensor.ATTITUDE: (
        ("roll", "pitch", "heading", "roll_rate", "pitch_rate", "yaw_rate"),
        math.pi / 180,
    ),
    Sensor.ACCELEROMETER: (("force_forward", "force_right", "force_down"), 1.0),
    Sensor.DEPTH: (("depth",), 1.0),
    Sensor.VELOCITY: (("surge", "sway", "heave"), 1.0),
    Sensor.ALTITUDE: (("altitude",), 1.0),
    Sensor.FIX: (("north", "east"), 1.0),
}
DELAYED_SENSORS = {
    "attitude": (Sensor.ATTITUDE, Sensor.ACCELEROMETER),
    "depth": (Sensor.DEPTH,),
    "velocity": (Sensor.VELOCITY,),
    "altitude": (Sensor.ALTITUDE,),
}


def applies_in_preflight(fault: Fault) -> bool:
    """Whether `fault` already affects the samples before time 0."""
    if fault.at > 0 or fault.when is not None or not isinstance(fault, TransientFault):
        return False
    if type(fault) in SILENCED_SENSORS or isinstance(fault, SensorDelay | DvlDropouts | LinkLoss):
        return True
    is_corrupting = type(fault) in FROZEN_SENSORS or isinstance(fault, SensorBias)
    return is_corrupting and fault.seconds is None


def compute_max_delay(faults: Iterable[Fault]) -> float:
    """Return an upper bound, in s, on the delay that `faults` add to any sensor."""
    delays = [fault for fault in faults if isinstance(fault, SensorDelay)]
    return sum(max(float(getattr(fault, name)) for name in DELAYED_SENSORS) for fault in delays)


class SensorFaultEffects:
    """Sets the fault fields of the first vehicle's channels."""

    def __init__(self, sensors: SimulatedSensors) -> None:
        self._find_channels, self._channels = sensors.find_channels, sensors.channels[0]
        self._nominal = self._channels.copy()

    def apply_faults(self, faults: Iterable[tuple[Fault, float]]) -> None:
        """Replace all effects by those of `faults`, each given with the s since it began."""
        channels, find_channels = self._channels, self._find_channels
        for name in ("dropout", "burst", *(field[0] for field in FAULT_FIELDS)):
            channels[name] = self._nominal[name]
        for fault, elapsed in faults:
            if silenced := SILENCED_SENSORS.get(type(fault)):
                channels["is_silent"][find_channels(*silenced)] = True
            elif isinstance(fault, DvlFrozen) and fault.zero:
                channels["is_zeroed"][find_channels(Sensor.VELOCITY)] = True
            elif type(fault) in FROZEN_SENSORS:
                channels["is_frozen"][find_channels(FROZEN_SENSORS[type(fault)])] = True
            elif isinstance(fault, DvlDropouts):
                dvl = find_channels(*DVL_SENSORS)
                channels["dropout"][dvl], channels["burst"][dvl] = fault.fraction, fault.burst
            elif isinstance(fault, SensorDelay):
                for name, sensors in DELAYED_SENSORS.items():
                    channels["delay"][find_channels(*sensors)] += getattr(fault, name)
            elif isinstance(fault, SensorBias):
                self._add_offsets(fault, elapsed)
            elif isinstance(fault, SensorOutliers):
                self._enable_outliers(fault)

    def _add_offsets(self, fault: SensorBias, elapsed: float) -> None:
        fraction = min(1.0, max(0.0, elapsed / fault.ramp)) if fault.ramp else 1.0
        for channel in self._channels:
            if channel["sensor"] == Sensor.RANGES:
                beams = channel["first_signal"] - RANGES_SIGNAL + np.arange(channel["value_count"])
                is_affected = (beams + 1 == fault.beam) | (fault.beam is None)
                offsets = fault.ranges * is_affected
            else:
                names, factor = BIAS_FIELDS[channel["sensor"]]
                offsets = factor * np.array([getattr(fault, name) for name in names])
            channel["offset"][: len(offsets)] += fraction * offsets

    def _enable_outliers(self, fault: SensorOutliers) -> None:
        """Where two such faults overlap, the one with the higher probability applies."""
        for name in fault.sensors:
            sensor = Sensor[name.upper()]
            indices = self._find_channels(sensor)
            for channel in (self._channels[index] for index in indices):
                # The channels of the range beams are parts of one sweep.
                probability = fault.probability / (len(indices) if sensor == Sensor.RANGES else 1)
                if probability >= channel["outlier_probability"]:
                    channel["outlier_probability"] = probability
                    channel["outlier_min_size"] = fault.min_size
                    channel["outlier_max_size"] = fault.max_size
