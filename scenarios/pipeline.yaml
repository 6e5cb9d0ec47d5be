# Follows a pipe round a bend with the camera on. Part of it is buried, so the detector loses it,
# and the vehicle zigzags ahead until it is found again.
name: Pipeline inspection
vehicle: bluerov2_heavy
world:
  depth: 6
  current: {east: 0.05}
  obstacles:
    - pipe: {path: [[1, 1], [10, 1], [15, 4]]}
    - pipe: {path: [[21, 7.6], [36, 16.6]]}
mission:
  - dive: {altitude: 1.5}
  - camera: on
  - follow_pipe: {length: 24, altitude: 1.5, speed: 0.35, search: 8}
  - camera: off
  - surface
