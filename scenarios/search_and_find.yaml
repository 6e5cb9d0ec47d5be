# Searches in a spiral for a lost recorder, goes down to it and grips it. If the spiral finds
# nothing, the mission comes home and ends as a failure.
name: Search and find
vehicle: bluerov2_heavy
world:
  depth: 6
  targets:
    - {name: recorder, north: -4, east: 8}
mission:
  - dive: {altitude: 2}
  - fallback:
      - spiral: {spacing: 5, radius: 15, until: {detected: recorder}}
      - sequence: [return_home, surface, {fail: the recorder was not found}]
  - gripper: open
  - approach: {target: recorder}
  - dive: {altitude: 0.6, speed: 0.1}
  - gripper: close
  - wait: 2
  - dive: {altitude: 2}
  - return_home
  - surface
