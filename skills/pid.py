"""The baseline and fallback: a PID per axis around the vehicle's own model.

Drag, Coriolis and buoyancy are fed forward, the wrench is shared out by pseudo-inverse, and each
thrust goes through its inverted table.
"""

import cmath
from collections.abc import Callable
from typing import Self

import numpy as np

from physics.model.dynamics import Indices
from skills.batch import DOWN, VELOCITY, BatchSkill
from vehicle.binding import bind_arguments
from vehicle.compiled import compiled
from vehicle.mixer import mix
from vehicle.model.hydrodynamics import hulls_of, water_wrench
from vehicle.model.thrusters import curves_of, look_up, throttle_for
from vehicle.spec.vehicle import MAX_THRUSTERS, PidGains, VehicleSpec
from vehicle.state import Array, Records, VehicleState

DERIVATIVE_FILTER = 0.3  # the share of the gap closed each tick
# When other commands than its own were applied, the PID starts from those, and closes this share of
# the gap to its own each tick.
HAND_OVER = 0.35
# While another controller flies, the integral learns its steady effort, at this share a tick, and
# only while that controller is tracking to within `FOLLOW_WITHIN` (m/s or rad/s).
FOLLOW, FOLLOW_WITHIN = 0.02, 0.03
TETHER = 0.07  # s of delay that no vehicle file states, and that the quick rate loops must stand
MIN_CURRENT = 0.1  # m/s: the feed-forward of a current starts here, and is whole at twice this
INTEGRAL_SHARE = 0.5  # the integral may ask for this much of an axis's authority

LAW = np.dtype(
    [
        ("period", "f8"),
        ("p", "f8", 6),
        ("i", "f8", 6),
        ("d", "f8", 6),
        ("integral_clip", "f8"),
        ("integral_limit", "f8", 6),
        ("controlled", "f8", 6),
        ("share", "f8", (MAX_THRUSTERS, 6)),  # N of each thruster per unit of wrench
    ]
)
MEMORY = np.dtype(
    [
        ("started", "i8"),
        ("integral", "f8", 6),  # N and N m
        ("filtered", "f8", 6),
        ("wanted", "f8", 6),  # last tick's wrench
        ("own", "f8", MAX_THRUSTERS),  # last tick's commands, before the hand-over's offset
        ("sent", "f8", MAX_THRUSTERS),
        ("saturated", "i8"),
        ("current", "f8", 2),  # m/s along surge and sway, whose drag is fed forward
    ]
)


def derived_gains(spec: VehicleSpec) -> PidGains:
    """Return gains that suit the file's delays and drag. The factors come from a search."""
    thrusters = max(model.delay + model.lag for model in spec.models) + spec.control_period
    dvl = spec.sensors.dvl
    delay = thrusters + np.repeat([dvl.latency + 0.5 / dvl.rate, spec.control_period + TETHER], 3)
    drag = np.array(spec.linear_drag) + np.array(spec.quadratic_drag) * spec.ranges
    # Drag against inertia, within that delay. Where it is large the integral has to do most of the
    # work, and must see whole errors. Elsewhere it only trims, and they would make it overshoot.
    outweighs = drag / np.diag(spec.mass_matrix) * delay
    # Most drag is gone at rest, so gains may lean on it only so far, or a hovering hull rings.
    damped = outweighs / (1 + outweighs)
    # Rates have the stiffer gains: a light hull is spun by any imbalance of its thrusters.
    p = (np.repeat([0.8, 1.1], 3) + 0.15 * damped) / delay
    i = (np.repeat([0.2, 0.4], 3) + np.repeat([0.3, 0.5], 3) * damped) / delay**2
    return PidGains(
        p=tuple(p.tolist()),
        i=tuple(i.tolist()),
        d=(0.2, 0.2, 0.2, 0.2, 0.2, 0.2),
        integral_clip=max(0.01, 0.5 * float(outweighs[spec.controlled].mean()) ** 2),
    )


class PidSkill(BatchSkill):
    digest = "pid"

    def __init__(self, spec: VehicleSpec, count: int = 1) -> None:
        super().__init__(spec, count)
        gains = spec.pid or derived_gains(spec)
        inertia, controlled = np.diag(spec.mass_matrix), spec.controlled
        self._law = np.zeros(1, LAW)
        for term in "pid":
            self._law[term] = inertia * controlled * getattr(gains, term)
        self._law["period"] = spec.control_period
        self._law["integral_clip"] = gains.integral_clip
        self._law["controlled"] = controlled
        self._law["integral_limit"] = INTEGRAL_SHARE * spec.authority * controlled
        reach = spec.allocation * controlled[:, None] @ spec.command_projection
        self._law["share"][0, : len(spec.thrusters)] = np.linalg.pinv(reach)
        self._hull, self._curves = hulls_of(spec, 1), curves_of(spec)
        self._memory = np.zeros(count, MEMORY)
        self._parts = self._law, self._hull, self._curves, self._mixer, self._memory
        self._current = self._memory["current"][0]

    def for_fleet(self, count: int) -> Self:
        return type(self)(self.spec, count)

    def restart(self, indices: Indices) -> None:
        self._memory[indices] = np.zeros(1, MEMORY)

    def act(self, state: VehicleState, reference: Array) -> Array:
        if state.estimate is not None:
            current = complex(*state.estimate.current) * cmath.rect(1.0, -state.attitude.item(2))
            # The estimate of a weak current is mostly model error, which the integral handles.
            gain = min(1.0, max(0.0, abs(current) / MIN_CURRENT - 1))
            if cmath.isfinite(current):
                self._current[:] = gain * current.real, gain * current.imag
        return super().act(state, reference)

    def act_all(self, readings: Array, references: Array, applied: Array) -> Array:
        commands = np.empty(applied.shape)
        _control(*self._parts, readings, references, applied, commands)
        return commands

    def _bind_law(self, *arrays: Array) -> Callable[[], None]:
        return bind_arguments(_control, *self._parts, *arrays)


@compiled
def _wanted_wrench(
    law: Records, hull: Records, memory: Records, reading: Array, reference: Array
) -> None:
    on = law.controlled
    goal = (
        on[0] * reference[0],
        on[1] * reference[1],
        on[2] * reference[2],
        on[3] * reference[3],
        on[4] * reference[4],
        on[5] * reference[5],
    )
    flow = (goal[0] - memory.current[0], goal[1] - memory.current[1], *goal[2:])
    water = water_wrench(hull, flow, (reading[DOWN], reading[DOWN + 1], reading[DOWN + 2]), 1.0)
    for axis in range(6):
        velocity = reading[VELOCITY + axis]
        error = goal[axis] - velocity
        if not memory.started:
            memory.filtered[axis] = velocity
        change = DERIVATIVE_FILTER * (velocity - memory.filtered[axis])
        memory.filtered[axis] += change
        # Anti-windup: large errors count as small ones, and saturation stops the integral growing.
        growth = law.i[axis] * law.period * min(law.integral_clip, max(-law.integral_clip, error))
        if not memory.saturated or growth * memory.wanted[axis] < 0:
            limit = law.integral_limit[axis]
            memory.integral[axis] = min(limit, max(-limit, memory.integral[axis] + growth))
        feedback = law.p[axis] * error + memory.integral[axis] - law.d[axis] * change / law.period
        memory.wanted[axis] = feedback - on[axis] * water[axis]


@compiled
def _follow(
    curves: Records, memory: Records, reading: Array, reference: Array, applied: Array
) -> None:
    for axis in range(6):
        if abs(reference[axis] - reading[VELOCITY + axis]) < FOLLOW_WITHIN:
            wrench = 0.0
            for t in range(len(curves)):
                wrench += look_up(curves[t].thrust, applied[t]) * curves[t].wrench[axis]
            memory.integral[axis] += FOLLOW * (wrench - memory.wanted[axis])


@compiled
def _control(
    laws: Records,
    hulls: Records,
    curves: Records,
    mixer: Records,
    memories: Records,
    readings: Array,
    references: Array,
    applied: Array,
    commands: Array,
) -> None:
    law, count = laws[0], len(curves)
    blended = np.empty(count)
    for n in range(len(memories)):
        memory = memories[n]
        idle = False
        for t in range(count):
            # An autopilot rounds commands to whole microseconds.
            idle |= abs(applied[n, t] - memory.sent[t]) > 0.01
        if idle and memory.started:
            _follow(curves, memory, readings[n], references[n], applied[n])
            memory.saturated = 1
        _wanted_wrench(law, hulls[0], memory, readings[n], references[n])
        memory.saturated = 0
        for t in range(count):
            thrust = 0.0
            for axis in range(6):
                thrust += law.share[t, axis] * memory.wanted[axis]
            own = throttle_for(curves[t].thrust, thrust)
            memory.saturated |= abs(own) >= 1.0
            last = applied[n, t] if idle else memory.sent[t]
            # What the mixer itself took away is no offset: it would pile up tick after tick.
            blended[t] = own + (1 - HAND_OVER) * (last - memory.own[t]) * memory.started
            commands[n, t] = own
        mix(mixer, commands[n], memory.own[:count])
        mix(mixer, blended, commands[n])
        for t in range(count):
            memory.sent[t] = commands[n, t]
        memory.started = 1
