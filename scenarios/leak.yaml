# Water gets in at depth. The mission has no step for that: the supervisor ends it and surfaces.
name: A leak
vehicle: nessie
world: {depth: 10}
mission:
  - dive: {depth: 4}
  - expanding_square: {spacing: 3, radius: 6}
  - surface
faults:
  - leak: {at: 60}
expect:
  outcome: aborted
  events: [{cause: leak, action: surface}]
