# Five minutes that excite each axis in turn, at several speeds, for `divetree identify`.
# It needs a pool of 12 × 10 × 5 m, and starts in the middle, facing along the long side.
# For another vehicle, raise the fastest step on each axis to that vehicle's range.
name: Identification
vehicle: nessie
skill: pid
world:
  depth: 5
  tank: {north: [-6, 6], east: [-5, 5]}
  tracker: {}
limits:
  max_depth: 4.2
  min_altitude: 0.7
  fence: [[-6, -5], [-6, 5], [6, 5], [6, -5]]
mission:
  - dive: {depth: 2}
  - velocity: {surge: -0.25, depth: 2, seconds: 9}
  - velocity: {surge: 0.5, depth: 2, seconds: 10}
  - velocity: {surge: -0.5, depth: 2, seconds: 10}
  - velocity: {surge: 0.35, depth: 2, seconds: 9}
  - velocity: {surge: -0.12, depth: 2, seconds: 7}
  - goto: {north: 0, east: 0, heading: 0, tolerance: 0.5}
  - velocity: {sway: 0.07, depth: 2, seconds: 11}
  - velocity: {sway: -0.2, depth: 2, seconds: 14}
  - velocity: {sway: 0.2, depth: 2, seconds: 16}
  - velocity: {sway: -0.12, depth: 2, seconds: 9}
  - velocity: {heave: 0.08, seconds: 10}
  - velocity: {heave: -0.2, seconds: 8}
  - velocity: {heave: 0.2, seconds: 10}
  - velocity: {heave: -0.12, seconds: 8}
  - goto: {north: 0, east: 0, depth: 2.2, heading: 0, tolerance: 0.5}
  - velocity: {yaw_rate: 4, depth: 2.2, seconds: 6}
  - velocity: {yaw_rate: -11, depth: 2.2, seconds: 9}
  - velocity: {yaw_rate: 11, depth: 2.2, seconds: 9}
  - velocity: {yaw_rate: -6, depth: 2.2, seconds: 6}
  - repeat:
      times: 3
      do:
        - velocity: {pitch_rate: 6, depth: 2.2, seconds: 2}
        - velocity: {pitch_rate: -6, depth: 2.2, seconds: 4}
        - velocity: {pitch_rate: 6, depth: 2.2, seconds: 2}
  - goto: {north: 0, east: 0, depth: 2.2, heading: 0, tolerance: 0.5}
  # Axes together, which ties their masses and thrusters to one another. Nessie cannot command
  # roll, but its lateral thrusters rock it.
  - repeat:
      times: 2
      do:
        - velocity: {surge: 0.3, yaw_rate: 11, heave: 0.1, seconds: 7}
        - velocity: {surge: -0.3, yaw_rate: -11, heave: -0.1, seconds: 7}
        - velocity: {surge: -0.3, sway: 0.15, heave: -0.1, seconds: 6}
        - velocity: {surge: 0.3, sway: -0.15, heave: 0.1, seconds: 6}
  - surface
