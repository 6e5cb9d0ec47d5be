# The first thing to fly in a pool: a step on each axis, to see how the skill tracks it.
# The report plots each reference against the velocity that followed.
name: Velocity steps in a pool
vehicle: bluerov2_heavy
world:
  depth: 4
  tank: {north: [-4, 8], east: [-5, 5]}
limits:
  max_depth: 3
  fence: [[-4, -5], [-4, 5], [8, 5], [8, -5]]
mission:
  - dive: {depth: 1.5}
  - velocity: {surge: 0.3, seconds: 8}
  - velocity: {surge: -0.3, seconds: 8}
  - velocity: {sway: 0.2, seconds: 8}
  - velocity: {sway: -0.2, seconds: 8}
  - velocity: {heave: 0.1, seconds: 6}
  - velocity: {heave: -0.1, seconds: 6}
  - velocity: {yaw_rate: 15, seconds: 6}
  - turn: {heading: 0}
  - surface
