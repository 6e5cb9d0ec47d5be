# Circles two piles at two depths, facing each. The manoeuvre is written once, as a subtree.
name: Orbits of two piles
vehicle: bluerov2
world:
  depth: 6
  obstacles:
    - cylinder: {north: 4, east: 0, radius: 0.4}
    - cylinder: {north: 4, east: 7, radius: 0.4}
subtrees:
  inspect_pile:
    parameters: {north: , east: , radius: 2}
    do:
      - camera: on
      - orbit: {north: $north, east: $east, radius: $radius, depth: 1.5}
      - orbit: {north: $north, east: $east, radius: $radius, depth: 3, direction: anticlockwise}
      - camera: off
mission:
  - dive: {depth: 1.5}
  - inspect_pile: {north: 4, east: 0}
  - goto: {north: 1, east: 7}
  - inspect_pile: {north: 4, east: 7, radius: 1.8}
  - surface
