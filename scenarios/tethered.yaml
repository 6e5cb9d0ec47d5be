# A tethered vehicle goes round a pile. `return_home` passes it on the same side, so that the tether is
# not left wound around it.
name: Out and back on a tether
vehicle: bluerov2
world:
  depth: 6
  obstacles:
    - cylinder: {north: 4, east: 2, radius: 0.4}
limits:
  tether: {length: 25, max_turns: 2}
mission:
  - dive: {depth: 2}
  - path: [[7, 0], [7, 5], [3, 5]]
  - hold: {seconds: 5, face: [4, 2]}
  - return_home
  - surface
