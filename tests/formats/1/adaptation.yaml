format: 1
minutes: 4.0
round_seconds: 2.0
noise: 0.04
noise_reversion: 0.15
updates_per_step: 1
batch: 8
real_share: 0.5
actor_rate: 1e-05
anchor: 50.0
refit: false
model_updates: 1
model_rate: 0.002
conditions:
  added_mass: 0.15
  drag: 0.15
  thruster_gain: 0.08
  thruster_lag: 0.15
  buoyancy: 3.0
  trim: 0.1
  current: 0.08
  damaged: 0.1
  damaged_gain: [0.2, 0.5]
  damaged_buoyancy: 6.0
  attitude_noise: 0.003
  sensing:
    - weight: 0.5
      interval: [0.0, 0.0]
      latency: [0.0, 0.0]
      noise: [0.001, 0.005]
      gyro_noise: [0.001, 0.005]
      dropout: [0.0, 0.0]
      late_commands: 0.15
    - weight: 0.25
      interval: [0.2, 0.2]
      latency: [0.2, 0.2]
      noise: [0.005, 0.005]
      gyro_noise: [0.003, 0.003]
      dropout: [0.065, 0.065]
      late_commands: 1.0
    - weight: 0.25
      interval: [0.0, 0.3]
      latency: [0.0, 0.3]
      noise: [0.001, 0.008]
      gyro_noise: [0.001, 0.007]
      dropout: [0.0, 0.2]
      late_commands: 0.5
  latest: 0.12
  own_sensors: 0.6
  moving_start: 0.4
