"""The estimator's state vector, and the records that it keeps for each vehicle."""

from typing import Annotated

from vehicle.state import Array

# Indices into the state vector. Vectors are north, east, down unless they say otherwise.
POSITION = 0  # the third is the depth that a pressure sensor reads
VELOCITY = POSITION + 3
DISTURBANCE = VELOCITY + 3  # m/s² that the model does not explain: waves, contact, model error
CURRENT = DISTURBANCE + 3  # north and east
SLOPE = CURRENT + 2  # of the seabed: m deeper per m north and east
FORCE_BIAS = SLOPE + 2  # the accelerometer's, body frame
(
    BUOYANCY,  # N more than the vehicle file says
    HEAVE_BIAS,  # m/s: the DVL's, against the depth
    SWELL,  # m/s by which the pressure depth changes faster than the heave, under waves
    ALTITUDE,
    SCALE_ERROR,  # the DVL's, as a fraction
    HEADING_ERROR,  # rad: the compass's
    ANGLES,  # roll, pitch, yaw
) = range(FORCE_BIAS + 3, FORCE_BIAS + 10)
RATES = ANGLES + 3  # p q r
ANGULAR_DISTURBANCE = RATES + 3  # rad/s², body frame
GYRO_BIAS = ANGULAR_DISTURBANCE + 3
STATE_SIZE = GYRO_BIAS + 3

# A channel is up to three values of one sensor, which are accepted or rejected together. A frame
# fuses its channels in this order.
CHANNEL_COUNT = 7
(
    GYRO_CHANNEL,
    ANGLES_CHANNEL,
    FORCE_CHANNEL,
    DEPTH_CHANNEL,
    VELOCITY_CHANNEL,
    ALTITUDE_CHANNEL,
    FIX_CHANNEL,
) = range(CHANNEL_COUNT)

# What screening decided for a slot. Every decision from `FUSE` onward fuses the sample.
(
    EMPTY,
    PENDING,
    REJECT,
    FUSE,
    RESET_STATE,  # the prediction was wrong: inflate the covariance of what is measured
    RESET_BIAS,  # the inertial sensor that drove the prediction was wrong: inflate its bias too
) = range(6)

DEPTH_DRIFT = 3  # its index in `Frame.drift`
MAX_TRANSITION_TERMS = 96
MAX_BEAMS = 64


class Parameters:
    """What the vehicle file says, shared by a fleet."""

    period: float
    cruise_speed: float  # m/s
    surface_depth: float  # m above which the hull may be out of the water
    small_change: Annotated[Array, 6]  # of acceleration in one step, which the model gets right
    net_buoyancy: float  # N
    buoyancy_std: float  # N
    scale_variance: float
    heading_variance: float
    heading_drift: float  # rad/s, of a heading that is integrated from the gyros
    max_altitude: float  # m beyond which a silent altimeter is out of range
    lock_timeout: float  # s without an altitude after which bottom lock is lost
    beam_count: int
    is_launched: bool  # before launch a sensor may be zeroed or aligned, so a jump is no fault


class ChannelParameters:
    sensor: int
    first_value: int  # its index among the sample's values
    value_count: int
    noise: Annotated[Array, 3]  # standard deviations
    max_value: float  # no sensor reads more, so a sample that does is corrupt
    gate_sigmas: float
    min_gate: float  # an innovation this small is never an outlier
    min_jump: Annotated[Array, 3]  # a smaller step is taken as motion
    max_rate: float  # per second: how fast the true value may leave its prediction
    max_rate_error: float  # the same, while the sensor of that rate is healthy
    latency: float  # s beyond which a sample is late
    timeout: float  # s without a sample after which the sensor is silent


class Frame:
    """The filter after one tick. A late sample rewinds the filter to the frame of its time."""

    mean: Annotated[Array, STATE_SIZE]
    covariance: Annotated[Array, STATE_SIZE, STATE_SIZE]
    # The inputs of the step that ends at this frame.
    time: float
    step: float  # s
    thrust: Annotated[Array, 6]  # N and N m
    has_model: bool
    # The model's part of that step.
    acceleration: Annotated[Array, 3]  # world frame, disturbance included
    damping: Annotated[Array, 3, 3]  # 1/s: its derivative by the current, world frame
    buoyancy_gain: float  # its vertical derivative by `BUOYANCY`
    thrust_acceleration: Annotated[Array, 6]  # body frame, like the next two
    water_acceleration: Annotated[Array, 6]
    model_change: Annotated[Array, 6]  # the recent mean square change of both, per step
    smooth_velocity: Annotated[Array, 2]
    # The process noise, as learned from the corrections.
    jerk: Annotated[Array, 6]  # the recent mean rate of correction of each disturbance
    jerk_variance: Annotated[Array, 6]
    gyro_drift: Annotated[Array, 3]  # rad/s²: the same for the gyro bias
    swell_variance: float
    steady_disturbance: Annotated[Array, 2]  # north and east, without the waves
    # Three independent predictions of the velocity since the last DVL sample, for screening.
    dvl_time: float
    held_velocity: Annotated[Array, 3]
    held_disturbance: Annotated[Array, 3]
    modelled_velocity: Annotated[Array, 3]
    inertial_velocity: Annotated[Array, 3]
    inertial_variance: float
    inertial_error: Annotated[Array, 3]  # m/s²: the recent mean rate at which it was corrected
    unmeasured_time: float  # s of that interval without an accepted accelerometer sample
    jolt: Annotated[Array, 3]  # m/s: the integral of the rejected specific force
    # How far each sensor has recently led the estimate away from the integral of its rate sensor.
    # A step that undoes this is the end of a fault, and no jump.
    drift: Annotated[Array, 4]  # roll, pitch, yaw and depth
    velocity_drift: Annotated[Array, 3]
    steady_gyro_bias: Annotated[Array, 3]
    altitude_time: float
    gyro_time: float  # of the last angles or rates


class Slot:
    """One channel's sample in one frame."""

    decision: int
    row_index: int  # in the sample buffer, while it is pending
    sample_count: int
    replaces_reset: bool  # it has replaced a sample for which the covariance was inflated
    time: float
    values: Annotated[Array, 3]  # less the channel's offset, once screened
    variance: float  # in addition to the sensor's noise
    innovation: Annotated[Array, 3]  # as it was when screened


class Channel:
    """The history of one channel, from which its health follows."""

    sample_time: float  # of the last sample; -inf before the first
    trusted_time: float  # of the last sample that was fused
    latency: float  # s, recent mean
    interval: float  # s between samples, recent mean
    values: Annotated[Array, 3]  # of the last sample
    # For telling a stuck sensor from a coarse one.
    change: Annotated[Array, 3]  # between the last two samples that differed
    change_variance: float
    change_time: float
    reversal_count: int
    resolution: float  # the smallest change so far
    min_value: float
    has_repeated: bool
    repeat_count: int
    expected_change: float  # since `change_time`, by the other sensors and the model
    reference_thrust: float  # N downward at `change_time`
    is_stuck: bool
    # For telling an outlier or a jump from a real change.
    innovation: Annotated[Array, 3]  # of the last sample
    innovation_variance: Annotated[Array, 3]  # of recent accepted samples
    agreement_count: int  # consecutive samples that were well inside the gate
    recent_innovation: float  # the largest of the last few accepted samples
    rejection_count: int  # consecutive samples that were rejected
    is_jumped: bool
    jump: Annotated[Array, 3]
    jump_time: float
    jump_speed: float
    jump_position: Annotated[Array, 2]
    offset: Annotated[Array, 3]  # a jump that is subtracted from every sample
    previous_seabed_depth: float  # before the altitude last stepped down


class Filter:
    """The rest of one vehicle's state, and its scratch arrays."""

    frame_count: int  # the newest frame has the index (frame_count - 1) % history length
    start_time: float
    position: Annotated[Array, 2]  # as reported: it follows corrections at a limited speed
    specific_force: Annotated[Array, 3]  # the last that was reported
    ranges_time: float
    ranges_interval: float  # s between the last two sweeps
    ranges: Annotated[Array, MAX_BEAMS]
    is_range_changing: Annotated[Array, MAX_BEAMS]
    force_innovation: Annotated[Array, 2]  # north and east, on this tick
    jolt: float
    impact: float
    motion: Annotated[Array, 13]
    motion_rate: Annotated[Array, 13]
    # The model's part of the step, on the six body axes.
    acceleration: Annotated[Array, 6]  # mean, without the disturbance
    damping: Annotated[Array, 6]  # 1/s, mean
    fraction: Annotated[Array, 6]  # of an initial acceleration that remains, on average
    rotation: Annotated[Array, 3, 3]  # body to world
    jacobian: Annotated[Array, 3, STATE_SIZE]
    innovation: Annotated[Array, 3]
    noise_variance: Annotated[Array, 3]
    innovation_variance: Annotated[Array, 3]
    gain: Annotated[Array, STATE_SIZE]
    term_count: int
    terms: Annotated[Array, MAX_TRANSITION_TERMS, 3]  # target index, source index, factor
