format: 1
seed: 0
task:
  observation: filtered
  reward: {scale: 0.008, linear: 22.0, change: 1.9, effort: 5.5}
  paper_reward: null
  references: mixed
  conditions:
    added_mass: 0.3
    drag: 0.35
    thruster_gain: 0.18
    thruster_lag: 0.15
    buoyancy: 5.0
    trim: 0.1
    current: 0.13
    damaged: 0.35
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
    own_sensors: 0.1
    moving_start: 0.4
  episode_ticks: 600
networks:
  actor: [12]
  output: tanh
  critic: [4]
  layer_norm: true
  action_layer: 0
  hints: true
warm_start: {updates: 60, vehicles: 16, window: 48, discount: 0.99, learning_rate: 0.003}
ddpg: {steps: 25000, vehicles: 1, updates_per_step: 1, batch: 8, replay: 60, least_replay: 8, 
    discount: 0.95, returns: 2, reward_scale: 0.03, target_rate: 0.02, critic_rate: 0.001, 
    actor_rate: 0.0003, noise: 0.15, noise_reversion: 0.15, final_share: 0.15, smoothness: 0.5, 
    deploy: target}
refinement: {steps: 40, critic_first: 0.5, actor_rate: 1e-05, noise: 0.04, anchor: 400.0}
scratch: {returns: 2, noise_reversion: 0.4, quietest: 0.3, final_share: 0.02, thrift: 0.35}
tank: null
evaluations: 2
keep: best
checkpoint_seconds: 1e-09
