# Keeps 2 m above a seabed that falls away, then profiles the water column on the way back.
name: Bottom following and a yoyo
vehicle: nessie
world:
  depth: 5
  slope: {north: 0.15}
  current_profile:
    - {depth: 0, east: 0.08}
    - {depth: 8, east: 0}
limits: {max_depth: 12, min_altitude: 1}
mission:
  - dive: {altitude: 2}
  - path: {waypoints: [[25, 0], [25, 5]], altitude: 2}
  - yoyo: {north: 0, east: 5, top: 2, altitude: 2, wavelength: 26}
  - surface
