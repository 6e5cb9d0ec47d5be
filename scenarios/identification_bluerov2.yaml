# The identification dive for a BlueROV2 Heavy, which is quicker than Nessie and commands roll.
name: Identification of a BlueROV2
vehicle: bluerov2_heavy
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
  - dive: {depth: 2.2}
  - repeat:
      times: 2
      do:
        - velocity: {surge: 0.15, depth: 2.2, seconds: 4}
        - velocity: {surge: -0.5, depth: 2.2, seconds: 4}
        - velocity: {surge: 0.5, depth: 2.2, seconds: 5}
        - velocity: {surge: -0.3, depth: 2.2, seconds: 4}
        - velocity: {sway: 0.1, depth: 2.2, seconds: 4}
        - velocity: {sway: -0.35, depth: 2.2, seconds: 4}
        - velocity: {sway: 0.35, depth: 2.2, seconds: 5}
        - velocity: {sway: -0.2, depth: 2.2, seconds: 4}
        - velocity: {heave: 0.1, seconds: 4}
        - velocity: {heave: -0.35, seconds: 4}
        - velocity: {heave: 0.35, seconds: 5}
        - velocity: {heave: -0.2, seconds: 4}
        - velocity: {yaw_rate: 10, depth: 2.2, seconds: 3}
        - velocity: {yaw_rate: -30, depth: 2.2, seconds: 4}
        - velocity: {yaw_rate: 30, depth: 2.2, seconds: 3}
        - velocity: {pitch_rate: 15, depth: 2.2, seconds: 1.5}
        - velocity: {pitch_rate: -15, depth: 2.2, seconds: 3}
        - velocity: {pitch_rate: 15, depth: 2.2, seconds: 1.5}
        - velocity: {roll_rate: 15, depth: 2.2, seconds: 1.5}
        - velocity: {roll_rate: -15, depth: 2.2, seconds: 3}
        - velocity: {roll_rate: 15, depth: 2.2, seconds: 1.5}
        # Axes together, which ties their masses and thrusters to one another.
        - velocity: {surge: 0.4, yaw_rate: 30, heave: 0.15, seconds: 4}
        - velocity: {surge: -0.4, yaw_rate: -30, heave: -0.15, seconds: 4}
        - velocity: {surge: -0.3, sway: 0.25, heave: -0.15, seconds: 3}
        - velocity: {surge: 0.3, sway: -0.25, heave: 0.15, seconds: 3}
        - goto: {north: 0, east: 0, depth: 2.2, heading: 0, tolerance: 0.5}
  - surface
