"""Fitting a vehicle file to dives, through the hydrodynamic kernel."""

from physics.identification.columns import Columns
from physics.identification.fitting import identify
from physics.identification.outcome import Identification
from physics.identification.sources import read_recording

__all__ = ["Columns", "Identification", "identify", "read_recording"]
