# An 8 m square at 2 m depth, in a 0.1 m/s current. `make demo` flies it.
name: Square in a current
vehicle: nessie
world:
  depth: 6
  current: {north: 0.06, east: 0.08}
limits:
  max_depth: 4
  min_altitude: 1
  fence: [[-3, -3], [-3, 11], [11, 11], [11, -3]]
mission:
  - dive: {depth: 2}
  - goto: {north: 8, east: 0}
  - goto: {north: 8, east: 8}
  - goto: {north: 0, east: 8}
  - goto: {north: 0, east: 0}
  - surface
