"""From ArduSub's input channels to the pulses on its outputs."""

from collections.abc import Mapping, Sequence

import numpy as np

from vehicle.state import Array

Parameters = Mapping[str, float]


def stick(parameters: Parameters, channels: Sequence[int], channel: int) -> float:
    """Return a channel from -1 at its minimum through 0 at its trim to 1, with no dead zone."""
    low, trim, high = (parameters[f"RC{channel}_{end}"] for end in ("MIN", "TRIM", "MAX"))
    offset = channels[channel - 1] - trim
    travel = trim - low if offset < 0 else high - trim
    value = min(1.0, max(-1.0, offset / travel)) if travel > 0 else 0.0
    return -value if parameters[f"RC{channel}_REVERSED"] else value


def manual_demand(parameters: Parameters, channels: Sequence[int], centred: bool) -> list[float]:
    """Return pitch, roll, up, yaw, forward and lateral.

    Unless `centred`, as 4.7 is, heave is a throttle from 0 to 1 above the channel's trim.
    """
    pitch, roll, heave, yaw, forward, lateral = (
        stick(parameters, channels, n) for n in range(1, 7)
    )
    up = heave if centred else 2 * max(0.0, heave) - 1
    return [pitch, roll, up, yaw * parameters["ACRO_YAW_P"] / 3.375, forward, lateral]


def motor_thrusts(parameters: Parameters, demand: Sequence[float]) -> Array:
    """Return eight motors' shares of full thrust, before their directions."""
    pitch, roll, up, yaw, forward, lateral = demand
    ahead = np.array([-forward, -forward, forward, forward])
    level = yaw * np.array([1, -1, -1, 1]) + lateral * np.array([1, -1, 1, -1])
    vertical = roll * np.array([1, -1, 1, -1]) - up
    if parameters["FRAME_CONFIG"] == 2:
        groups = level + ahead, vertical + pitch * np.array([-1, -1, 1, 1])
        return np.concatenate([group / max(1.0, np.abs(group).max()) for group in groups])
    # The pair that pushes towards the vertical thrusters is held back while those work.
    ahead = np.minimum(ahead, max(0.0, 1 - parameters["MOT_FV_CPLNG_K"] * abs(up)))
    return np.concatenate([level + ahead, vertical[:2], np.zeros(2)]).clip(-1.0, 1.0)


def output_pulses(
    parameters: Parameters, thrusts: Array, channels: Sequence[int], servos: Mapping[int, int]
) -> list[int]:
    """Return the µs on 16 outputs. Passthrough follows its channel, armed or not."""
    pulses = []
    for output in range(1, 17):
        function = int(parameters[f"SERVO{output}_FUNCTION"])
        if 33 <= function <= 40:
            thrust = thrusts[function - 33] * parameters[f"MOT_{function - 32}_DIRECTION"]
            end = parameters["MOT_PWM_MAX" if thrust > 0 else "MOT_PWM_MIN"]
            pulses.append(round(1500 + abs(thrust) * (end - 1500)))
        elif output not in servos and (function == 1 or 51 <= function <= 66):
            pulses.append(channels[output - 1 if function == 1 else function - 51])
        else:
            pulses.append(servos.get(output, 0))
    return pulses
