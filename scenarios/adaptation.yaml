# A 12 × 10 × 5 m tank for `divetree adapt`, which flies its own goals in place of `mission`.
# `divetree run` flies the mission: a short check of the tank's limits and the navigation.
name: Adaptation
vehicle: nessie
world:
  depth: 5
  tank: {north: [-6, 6], east: [-5, 5]}
  tracker: {}
limits:
  max_depth: 4.2
  min_altitude: 0.7
  fence: [[-5.75, -4.75], [-5.75, 4.75], [5.75, 4.75], [5.75, -4.75]]
mission:
  - dive: {depth: 2}
  - goto: {north: 3, east: 0, speed: 0.3}
  - surface
# A fouled Nessie, 15 N buoyant in all, for the simulator. Hardware ignores these.
faults:
  - fouling: {drag: 3}
  - thruster_loss: {thruster: forward_port, remaining: 0.6}
  - thruster_loss: {thruster: forward_starboard, remaining: 0.6}
  - thruster_loss: {thruster: lateral_front, remaining: 0.5}
  - payload: {buoyancy: 14}
