format: 1
name: Stored
vehicle: vehicle.yaml
skill: pid
origin: {lat: 55.9097, lon: -3.3203}
start: {depth: 1}
world: {depth: 6, current: {east: 0.05}}
limits: {max_depth: 4, min_altitude: 0.8, fence: [[-4, -4], [-4, 9], [9, 9], [9, -4]]}
mission:
  - hold: {seconds: 1}
  - goto: {north: 2, east: 0, speed: 0.3}
  - surface
expect: {outcome: success}
