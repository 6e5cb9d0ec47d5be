# Keeps one place in a current, and photographs it on four headings.
name: Station keeping in a current
vehicle: bluerov2
world:
  depth: 8
  current: {east: 0.15}
mission:
  - hold: {north: 3, east: 0, depth: 3, heading: 0, seconds: 10}
  - light: on
  - repeat:
      times: 4
      do:
        - turn: {by: 90}
        - camera: {seconds: 1}
  - light: off
  - surface
