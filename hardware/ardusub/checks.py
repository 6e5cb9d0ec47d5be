"""What must be true of an ArduSub autopilot before it is armed."""

import math
import time
from collections.abc import Iterator, Mapping

import numpy as np

from hardware.ardusub.autopilot import SURFACE, Autopilot
from hardware.ardusub.link import ArduSubLink
from hardware.ardusub.pilot import Pilot, station_parameter
from hardware.findings import Finding
from vehicle import VehicleSpec

Parameters = Mapping[str, float]

MAX_PILOT_TIMEOUT = 0.5  # s
FIXED_GCS_TIMEOUT = 2.5  # s, in releases without FS_GCS_TIMEOUT
DISARM = 2  # of FS_PILOT_INPUT and FS_GCS_ENABLE, whose lower values leave autonomy in control
MOTOR_FUNCTIONS = range(33, 41)
PASSTHROUGH_FUNCTIONS = {1, *range(51, 67), *range(140, 156)}
SETTABLE_FUNCTIONS = {0, 1, 22, 23, 28, *range(51, 67)}  # those that accept DO_SET_SERVO
BATTERY_ALARMS = range(2, 7)  # of `charge_state`, from low to unhealthy
CHANNEL_MAP = {"PITCH": 1, "ROLL": 2, "THROTTLE": 3, "YAW": 4, "FORWARD": 5, "LATERAL": 6}

# By FRAME_CONFIG, a row per motor over pitch, roll, up, yaw, forward and lateral.
_LEVEL = [[0, 0, 0, 1, -1, 1], [0, 0, 0, -1, -1, -1], [0, 0, 0, -1, 1, 1], [0, 0, 0, 1, 1, -1]]
FRAMES = {
    1: _LEVEL + [[0, roll, -1, 0, 0, 0] for roll in (1, -1)],
    2: _LEVEL + [[pitch, roll, -1, 0, 0, 0] for pitch in (-1, 1) for roll in (1, -1)],
}


def frame_of(spec: VehicleSpec) -> int | None:
    """Return the FRAME_CONFIG whose mixer the vehicle file declares."""
    declared = spec.mixer.matrix if spec.mixer else []
    return next((frame for frame, rows in FRAMES.items() if np.array_equal(rows, declared)), None)


def has_leak_probe(parameters: Parameters) -> bool:
    return any(parameters.get(f"LEAK{probe}_PIN", -1) >= 0 for probe in (1, 2, 3))


def get_max_armed_silence(parameters: Parameters) -> float:
    """Return the seconds without a command after which the autopilot disarms or changes mode."""
    if parameters.get("FS_PILOT_INPUT") == DISARM:
        return parameters.get("FS_PILOT_TIMEOUT", 0.0)
    if parameters.get("FS_GCS_ENABLE", 0) >= DISARM:
        return parameters.get("FS_GCS_TIMEOUT", FIXED_GCS_TIMEOUT)
    return math.inf


def check_parameters(
    link: ArduSubLink, spec: VehicleSpec, parameters: Parameters, version: tuple[int, int, int]
) -> Iterator[Finding]:
    name = f"ArduSub {'.'.join(map(str, version))}"
    if not ((4, 1) <= version[:2] <= (4, 5) or version[:2] == (4, 7)):
        # The meaning of neutral heave changed between these, and a wrong guess is a full dive.
        yield Finding("failure", "firmware", f"{name} is not supported: install 4.1 to 4.5, or 4.7")
        return
    yield Finding("ok", "firmware", name)
    frame = list(_check_frame(spec, parameters))
    yield from frame or [Finding("ok", "frame", f"{len(spec.thrusters)} motors, as in {spec.name}")]
    channels = list(_check_channels(parameters, heave_trim=1500 if version >= (4, 7) else 1100))
    yield from channels or [Finding("ok", "channels", "limits, trims and gains are linear")]
    failsafes = list(_check_failsafes(parameters))
    timeout = parameters.get("FS_PILOT_TIMEOUT", math.nan)
    text = (
        f"without commands, thrust stops after {timeout:.2g} s, and it disarms after "
        f"{get_max_armed_silence(parameters):.3g} s"
    )
    yield from failsafes or [Finding("ok", "failsafes", text)]
    yield _check_consent(link, parameters)
    yield from _check_sensors(link, parameters)
    yield from _check_payloads(link, parameters)


def check_arming(autopilot: Autopilot) -> Iterator[Finding]:
    """Arming must not take the vehicle from its pilot, nor undo a failsafe."""
    if autopilot.armed:
        yield Finding("failure", "arming", "it is already armed: disarm it from the ground station")
    if autopilot.mode == SURFACE:
        text = "it is in SURFACE mode, perhaps by a failsafe: find out why, and choose MANUAL"
        yield Finding("failure", "arming", text)
    battery = autopilot.latest("BATTERY_STATUS")
    if battery and battery.charge_state in BATTERY_ALARMS:
        yield Finding("failure", "arming", "the autopilot's battery failsafe is on")
    if autopilot.depth_sensor_failed:
        yield Finding("failure", "depth", "the autopilot says that the sensor has failed")


def check_pilot(autopilot: Autopilot, pilot: Pilot) -> Iterator[Finding]:
    """Refuse any set-up in which the pilot could be shut out, or could keep our thrust alive."""
    parameters, ours = autopilot.parameters, autopilot.system_id
    name = station_parameter(parameters)
    if pilot.obeyed != ours:
        yield from _expect(parameters, "pilot", name, pilot.id, "it must be the link's pilot_id")
    elif autopilot.armed:
        yield Finding("failure", "pilot", f"{name} is {ours}: another run seems to be flying it")
    else:
        text = f"{name} is still {ours} from a dive that was cut off, so the joystick is ignored"
        yield Finding("warning", "pilot", f"{text}: set it to {pilot.id}", (name, pilot.id))
    if parameters.get("MAV_GCS_SYSID_HI", 0) >= min(ours, pilot.id):
        yield from _expect(parameters, "pilot", "MAV_GCS_SYSID_HI", 0, "only one ID may be obeyed")
    why = "the pilot could not change mode or disarm during a dive"
    if parameters.get("SYSID_ENFORCE"):
        yield from _expect(parameters, "pilot", "SYSID_ENFORCE", 0, why)
    if (options := int(parameters.get("MAV_OPTIONS", 0))) & 1:
        yield from _expect(parameters, "pilot", "MAV_OPTIONS", options & ~1, why)
    if pilot.impostor:
        text = f"another program uses system ID {ours}: stop it, or change the link's system_id"
        yield Finding("failure", "pilot", text)

    lately = time.monotonic() - 1.0
    joysticks = {sender for sender, heard in dict(pilot.joysticks).items() if heard > lately}
    if strangers := joysticks - {pilot.id}:
        text = f"a joystick has system ID {min(strangers)}, but control would go back to {pilot.id}"
        yield Finding("failure", "pilot", f"{text}: make it the link's pilot_id")
    elif pilot.active_at > lately:
        yield Finding("failure", "pilot", "a stick is off centre or a button is down: let go of it")
    elif joysticks:
        yield Finding("ok", "pilot", "a joystick is heard, and moving it takes over")
    elif pilot.stations:
        text = "a ground station is heard, but no joystick: only a change of mode takes over"
        yield Finding("warning", "pilot", text)
    else:
        yield Finding("warning", "pilot", "no ground station is heard, so nobody can take over")


def _expect(
    parameters: Parameters, subject: str, name: str, value: float, why: str, fixable: bool = True
) -> Iterator[Finding]:
    if name not in parameters:
        yield Finding("failure", subject, f"the autopilot has no parameter {name}")
    elif not math.isclose(parameters[name], value, rel_tol=1e-4):
        text = f"set {name} to {value:g} (it is {parameters[name]:g}): {why}"
        yield Finding("failure", subject, text, (name, value) if fixable else None)


def _check_frame(spec: VehicleSpec, parameters: Parameters) -> Iterator[Finding]:
    frame = frame_of(spec)
    assert frame is not None
    why = f"the scenario's vehicle is {spec.name}. Is that the right vehicle?"
    if wrong := list(_expect(parameters, "frame", "FRAME_CONFIG", frame, why, fixable=False)):
        yield from wrong
        return
    for motor in range(1, len(spec.thrusters) + 1):
        name = f"SERVO{motor}_FUNCTION"
        why = "thrusters must be the mixer's motors, in order"
        if parameters.get(name) in PASSTHROUGH_FUNCTIONS:
            why = "passthrough is refused, since its thrusters run on after a disarm or a crash"
        yield from _expect(parameters, "frame", name, 32 + motor, why, fixable=False)
        if abs(parameters.get(f"MOT_{motor}_DIRECTION", 0)) != 1:
            yield Finding("failure", "frame", f"set MOT_{motor}_DIRECTION to 1 or -1, as wired")
    for name, pulse in ("MOT_PWM_MIN", 1100), ("MOT_PWM_MAX", 1900):
        why = "the thrust table assumes it. If yours is a deliberate cap, use limits instead"
        yield from _expect(parameters, "frame", name, pulse, why, fixable=False)
    if frame == 1:
        yield from _expect(parameters, "frame", "MOT_FV_CPLNG_K", 0, "heave would limit surge")


def _check_channels(parameters: Parameters, heave_trim: int) -> Iterator[Finding]:
    for channel in range(1, 7):
        trim = heave_trim if channel == 3 else 1500
        for field, value in ("MIN", 1100), ("MAX", 1900), ("TRIM", trim), ("REVERSED", 0):
            why = "neutral would be thrust" if field == "TRIM" else "commands would be distorted"
            yield from _expect(parameters, "channels", f"RC{channel}_{field}", value, why)
    for axis, channel in CHANNEL_MAP.items():
        # Older firmware has no such parameters, or ignores them.
        if heave_trim == 1500 and f"RCMAP_{axis}" in parameters:
            why = "axes would be swapped. Restart the autopilot afterwards"
            yield from _expect(parameters, "channels", f"RCMAP_{axis}", channel, why, fixable=False)
    yield from _expect(parameters, "channels", "ACRO_YAW_P", 3.375, "it scales yaw in MANUAL")
    if parameters.get("RC_OVERRIDE_TIME") == 0:
        yield from _expect(parameters, "channels", "RC_OVERRIDE_TIME", 3, "commands are ignored")
    if (options := int(parameters.get("RC_OPTIONS", 0))) & 2:
        yield from _expect(
            parameters, "channels", "RC_OPTIONS", options & ~2, "commands are ignored"
        )


def _check_failsafes(parameters: Parameters) -> Iterator[Finding]:
    pilot_action, station_action = parameters.get("FS_PILOT_INPUT"), parameters.get("FS_GCS_ENABLE")
    # With 1, the pilot failsafe only stops the thrusters, and the station failsafe must disarm.
    best_action = 1 if station_action == DISARM else DISARM
    if pilot_action not in (1, DISARM):
        why = "the thrusters must stop if this program dies"
        yield from _expect(parameters, "failsafes", "FS_PILOT_INPUT", best_action, why)
    elif pilot_action != best_action == 1:
        text = "set FS_PILOT_INPUT to 1 (it is 2): any silence that stops the thrusters disarms"
        yield Finding("warning", "failsafes", text, ("FS_PILOT_INPUT", 1))
    elif pilot_action != best_action:
        text = "a dead link leaves the vehicle armed, unless FS_GCS_ENABLE is 2"
        yield Finding("warning", "failsafes", text)
    if not 0 < parameters.get("FS_PILOT_TIMEOUT", 0) <= MAX_PILOT_TIMEOUT:
        why = "thrust lasts that long if this program dies"
        yield from _expect(parameters, "failsafes", "FS_PILOT_TIMEOUT", MAX_PILOT_TIMEOUT, why)
    if not parameters.get("FS_LEAK_ENABLE"):
        yield from _expect(parameters, "failsafes", "FS_LEAK_ENABLE", 1, "a leak would be silent")


def _check_consent(link: ArduSubLink, parameters: Parameters) -> Finding:
    name = station_parameter(parameters)
    text = f"arming sets {name} to {link.system_id}, and disarming back to {link.pilot_id}"
    if link.write_station_id:
        return Finding("ok", "system ID", text)
    text += ". The autopilot saves it. To allow that, put `write_station_id: true` in the link file"
    return Finding("failure", "system ID", text)


def _check_sensors(link: ArduSubLink, parameters: Parameters) -> Iterator[Finding]:
    if not has_leak_probe(parameters):
        yield Finding("warning", "leak", "no probe is set up: set LEAK1_PIN")
    primary = int(parameters.get("BARO_PRIMARY", -1)) + 1
    if primary != link.depth.barometer:
        text = (
            f"the autopilot takes depth from barometer {primary}, and the link file from "
            f"{link.depth.barometer}. Is the depth sensor connected? If so, set depth.barometer"
        )
        yield Finding("failure", "depth", text)
    applied = math.degrees(parameters.get("COMPASS_DEC", 0))
    if applied and link.navigation.declination:
        text = f"the autopilot already applies {applied:.1f}°: remove navigation.declination"
        yield Finding("failure", "declination", text)


def _check_payloads(link: ArduSubLink, parameters: Parameters) -> Iterator[Finding]:
    for name, output in link.payloads.items():
        if output.servo is None:
            continue
        function = parameters.get(f"SERVO{output.servo}_FUNCTION")
        if function in MOTOR_FUNCTIONS:
            yield Finding("failure", "payloads", f"{name} is on output {output.servo}, a thruster")
        elif function not in SETTABLE_FUNCTIONS:
            text = f"output {output.servo} cannot be set for {name}: make its SERVO function 0"
            yield Finding("failure", "payloads", text)
