"""ArduSub's parameters, as a BlueROV2 is delivered with them."""

from typing import Literal

Release = Literal["4.1", "4.5", "4.7"]

SURFACE_PRESSURE = 101_325.0  # Pa
# As on a real Heavy, whose motors 1, 2, 5 and 8 are wired in reverse.
WIRING = (-1, -1, 1, 1, -1, 1, 1, -1)
# What `divetree check --hardware --fix` changes.
PREPARED = {"FS_PILOT_INPUT": 1, "FS_PILOT_TIMEOUT": 0.5, "MOT_FV_CPLNG_K": 0.0}
_FRACTIONAL = ("FS_PILOT_TIMEOUT", "FS_GCS_TIMEOUT", "RC_OVERRIDE_TIME", "MOT_FV_CPLNG_K")


def holds_fractions(name: str) -> bool:
    return name in _FRACTIONAL or name.startswith(("BARO", "ACRO", "COMPASS", "JS_"))


def factory_parameters(release: Release, motors: int, water_density: float) -> dict[str, float]:
    parameters = {
        "FRAME_CONFIG": 2 if motors == 8 else 1,
        "FS_PILOT_INPUT": 2,
        "FS_PILOT_TIMEOUT": 3,
        "FS_GCS_ENABLE": 2,
        "FS_LEAK_ENABLE": 1,
        "LEAK1_PIN": 27,
        "MOT_PWM_MIN": 1100,
        "MOT_PWM_MAX": 1900,
        "MOT_FV_CPLNG_K": 1,
        "ACRO_YAW_P": 3.375,
        "JS_GAIN_DEFAULT": 0.5,
        "RC_OVERRIDE_TIME": 3,
        "RC_OPTIONS": 32,
        "BARO_PRIMARY": 1,
        "BARO_SPEC_GRAV": water_density / 1000,
        "BARO2_GND_PRESS": SURFACE_PRESSURE,
        "COMPASS_DEC": 0,
    }
    for n in range(1, 17):
        parameters[f"SERVO{n}_FUNCTION"] = 32 + n if n <= motors else 0
    for n, direction in enumerate(WIRING, start=1):
        parameters[f"MOT_{n}_DIRECTION"] = direction
        parameters |= {f"RC{n}_MIN": 1100, f"RC{n}_MAX": 1900}
        parameters |= {f"RC{n}_TRIM": 1500, f"RC{n}_REVERSED": 0}
    if release != "4.7":
        return parameters | {"SYSID_MYGCS": 255, "RC3_TRIM": 1100}
    axes = ("PITCH", "ROLL", "THROTTLE", "YAW", "FORWARD", "LATERAL")
    parameters |= {f"RCMAP_{axis}": channel for channel, axis in enumerate(axes, start=1)}
    station = {"MAV_GCS_SYSID": 255, "MAV_GCS_SYSID_HI": 0, "MAV_OPTIONS": 0, "FS_GCS_TIMEOUT": 5}
    return parameters | station
