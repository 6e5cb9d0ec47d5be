# A transit and a short survey among piles, a block and a wall, none of which the mission knows of.
name: Obstacle field
vehicle: nessie
world:
  depth: 6
  current: {north: 0, east: 0.05}
  obstacles:
    - cylinder: {north: 6, east: 0.3, radius: 0.6}
    - box: {north: 9, east: -4.5, length: 2, width: 1.5, heading: 30}
    - wall: {path: [[14, -3], [15, 1.5]]}
    - cylinder: {north: 22, east: 7, radius: 0.8}
limits:
  max_depth: 4
  fence: [[-4, -9], [-4, 19], [31, 19], [31, -9]]
mission:
  - dive: {depth: 2}
  - goto: {north: 22, east: 0, avoid: true}
  - lawnmower: {area: [[20, 0], [20, 14], [28, 14], [28, 0]], spacing: 4, avoid: true}
  - surface
