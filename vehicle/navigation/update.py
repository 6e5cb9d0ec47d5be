"""One tick of the estimator: append a frame, file the samples, and replay from the oldest."""

import math

import numpy as np
from numpy.typing import NDArray

from vehicle.compiled import compiled
from vehicle.model.thrusters import drive_one
from vehicle.navigation.estimate import SPECIFIC_FORCE
from vehicle.navigation.intake import (
    ACCEPTED,
    INVALID,
    OUTLIER,
    clear_slots,
    file_ranges,
    file_sample,
    raise_status,
)
from vehicle.navigation.kalman import fuse_innovations
from vehicle.navigation.layout import (
    ALTITUDE_CHANNEL,
    ANGLES_CHANNEL,
    CHANNEL_COUNT,
    DISTURBANCE,
    EMPTY,
    FORCE_CHANNEL,
    FUSE,
    GYRO_CHANNEL,
    PENDING,
    REJECT,
    VELOCITY_CHANNEL,
    Channel,
    Filter,
    Frame,
    Parameters,
    Slot,
)
from vehicle.navigation.observation import (
    inflate_covariance,
    integrate_force,
    observe_channel,
    restart_velocity_predictions,
)
from vehicle.navigation.prediction import learn_process_noise, predict_frame
from vehicle.navigation.reporting import RANGES_SENSOR, write_estimate
from vehicle.navigation.samples import SAMPLE_SENSOR, SAMPLE_STATUS, SAMPLE_VALUES
from vehicle.navigation.screening import screen_slot
from vehicle.navigation.stuck_values import accumulate_expected_changes
from vehicle.state import Array, Records

MAX_STEP_PERIODS = 2.5  # of a gap that is longer than the history, the rest is not integrated


@compiled
def _fuse_frame(
    parameters: Parameters,
    settings: Records,
    kalman: Filter,
    frame: Frame,
    slots: Records,
    channels: Records,
    rows: Array,
) -> None:
    """Fuse a frame's samples into its prior. Each is screened the first time only."""
    north, east, down = frame.mean[DISTURBANCE : DISTURBANCE + 3]
    for index in range(CHANNEL_COUNT):
        slot: Slot = slots[index]
        channel: Channel = channels[index]
        if slot.decision == EMPTY or (slot.decision == REJECT and index != FORCE_CHANNEL):
            continue
        is_pending = slot.decision == PENDING
        offset = channel.offset[0], channel.offset[1], channel.offset[2]
        for axis in range(3 * is_pending):
            slot.values[axis] -= offset[axis]
        observe_channel(index, settings[index], kalman, frame, slot)
        if is_pending:
            variance = slot.variance
            screen_slot(index, parameters, settings[index], kalman, frame, channels, slots)
            raise_status(rows, slot.row_index, OUTLIER if slot.decision == REJECT else ACCEPTED)
            for axis in range(3):
                change = channel.offset[axis] - offset[axis]
                slot.values[axis] -= change
                kalman.noise_variance[axis] += slot.variance - variance
            if slot.decision > FUSE:
                observe_channel(index, settings[index], kalman, frame, slot)
            for axis in range(3):
                slot.innovation[axis] = kalman.innovation[axis]
        if index == FORCE_CHANNEL:
            integrate_force(kalman, frame, slot)
        if slot.decision == REJECT:
            continue
        if slot.decision > FUSE:
            inflate_covariance(index, frame, slot)
        fuse_innovations(kalman, frame, settings[index].value_count)
        if index == VELOCITY_CHANNEL:
            restart_velocity_predictions(frame)
        elif index == ALTITUDE_CHANNEL:
            frame.altitude_time = frame.time
        elif index in (GYRO_CHANNEL, ANGLES_CHANNEL):
            frame.gyro_time = frame.time
    frame.acceleration[0] += frame.mean[DISTURBANCE] - north
    frame.acceleration[1] += frame.mean[DISTURBANCE + 1] - east
    frame.acceleration[2] += frame.mean[DISTURBANCE + 2] - down


@compiled
def _report_force(kalman: Filter, sample: Array, row: Array) -> None:
    """Keep the tick's accelerometer sample that differs most from the last tick's."""
    change = reported_change = 0.0
    for axis in range(3):
        change += (sample[SAMPLE_VALUES + axis] - kalman.specific_force[axis]) ** 2
        reported_change += (row[SPECIFIC_FORCE + axis] - kalman.specific_force[axis]) ** 2
    if not change <= reported_change:
        for axis in range(3):
            row[SPECIFIC_FORCE + axis] = sample[SAMPLE_VALUES + axis]


@compiled
def update_estimates(
    all_parameters: Records,
    settings: Records,
    mixer: Records,
    curves: Records,
    hulls: Records,
    thrusters: Records,
    filters: Records,
    all_frames: Records,
    all_slots: Records,
    all_channels: Records,
    estimates: Array,
    all_rows: Array,
    lengths: NDArray[np.int64],
    commands: Array,
    has_commands: bool,
    now: float,
) -> None:
    """Bring every vehicle's estimate to `now`, and consume its samples."""
    parameters: Parameters = all_parameters[0]
    hull, history, applied = hulls[0], all_frames.shape[1], np.empty(len(curves))
    for vehicle in range(len(filters)):
        kalman: Filter = filters[vehicle]
        frames, slots, channels = all_frames[vehicle], all_slots[vehicle], all_channels[vehicle]
        rows, row = all_rows[vehicle], estimates[vehicle]

        # Frame 0 holds the initial state, and frame 1 the first samples, at the same time.
        first = kalman.frame_count
        if first == 1:
            frames[0].time = kalman.start_time = now
        previous_time = frames[(first - 1) % history].time
        elapsed = now - previous_time
        step_count = int(min(history - 2, max(first == 1, elapsed / parameters.period + 0.5)))
        for step_index in range(step_count):
            frame: Frame = frames[kalman.frame_count % history]
            frame.time = previous_time + elapsed * (step_index + 1) / step_count
            frame.step = min(elapsed / step_count, MAX_STEP_PERIODS * parameters.period)
            frame.has_model = has_commands
            drive_one(mixer, curves, thrusters[vehicle], hull, commands[vehicle], applied)
            for axis in range(6):
                frame.thrust[axis] = hull.thrust[axis]
            clear_slots(slots, kalman.frame_count % history)
            kalman.frame_count += 1
        if step_count:
            kalman.jolt = kalman.impact = 0.0
            kalman.force_innovation[0] = kalman.force_innovation[1] = 0.0
            for axis in range(3):
                if math.isfinite(row[SPECIFIC_FORCE + axis]):
                    kalman.specific_force[axis] = row[SPECIFIC_FORCE + axis]
                row[SPECIFIC_FORCE + axis] = math.nan

        latest: Frame = frames[(first - 1) % history]
        replay_from = first
        for row_index in range(lengths[vehicle]):
            sensor = rows[row_index, SAMPLE_SENSOR]
            if sensor == RANGES_SENSOR:
                file_ranges(parameters, kalman, latest, rows, row_index, now)
            for index in range(CHANNEL_COUNT):
                if sensor == settings[index].sensor:
                    number = file_sample(
                        index,
                        parameters,
                        settings[index],
                        kalman,
                        frames,
                        slots,
                        channels[index],
                        rows,
                        row_index,
                        now,
                    )
                    replay_from = replay_from if number < 0 else min(replay_from, number)
            if (
                sensor == settings[FORCE_CHANNEL].sensor
                and rows[row_index, SAMPLE_STATUS] != INVALID
            ):
                _report_force(kalman, rows[row_index], row)
        lengths[vehicle] = 0

        for number in range(replay_from, kalman.frame_count):
            previous, frame = frames[(number - 1) % history], frames[number % history]
            predict_frame(parameters, hull, kalman, previous, frame)
            _fuse_frame(
                parameters, settings, kalman, frame, slots[number % history], channels, rows
            )
            learn_process_noise(previous, frame)
        newest: Frame = frames[(kalman.frame_count - 1) % history]
        if step_count:
            accumulate_expected_changes(parameters, settings, hull, channels, newest)
        elapsed = elapsed if step_count else 0.0
        write_estimate(parameters, settings, kalman, channels, newest, now, elapsed, row)
