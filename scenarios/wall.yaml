# Goes sideways along a quay with the camera facing it, round an outer and an inner corner.
name: Quay wall inspection
vehicle: bluerov2_heavy
world:
  depth: 8
  obstacles:
    - wall: {path: [[-4, 3], [5, 3], [5, 8], [20, 8]], thickness: 0.5}
mission:
  - dive: {depth: 2, heading: 90}
  - light: 0.6
  - follow_wall: {side: starboard, stand_off: 1.5, length: 18, speed: 0.25, face_wall: true}
  - surface
