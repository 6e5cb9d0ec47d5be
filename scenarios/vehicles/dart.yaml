# An invented vehicle without sway: two stern thrusters and a vertical one.
format: 1
name: dart
control_period: 0.1

hull: {shape: cylinder, length: 0.8, width: 0.2, height: 0.2}
mass: 12
buoyancy: 119.5
centre_of_gravity: [0, 0, 0.06]  # low, since no thruster controls pitch
inertia: [0.1, 0.7, 0.7]
added_mass: [2, 16, 16, 0.02, 0.6, 0.6]
linear_drag: [2, 4, 4, 0.1, 0.3, 0.3]
quadratic_drag: [15, 70, 70, 0.1, 1.5, 1.5]

axes: {surge: 0.6, heave: 0.25, yaw_rate: 30}

rating: {depth: 30, speed: 1.5}
battery: {capacity: 200, voltage: 14.8}

thrusters:
  - {name: port, model: small, position: [-0.3, -0.15, 0], direction: [1, 0, 0]}
  - {name: starboard, model: small, position: [-0.3, 0.15, 0], direction: [1, 0, 0]}
  - {name: vertical, model: small, position: [0, 0, 0], direction: [0, 0, 1]}

thruster_models:
  small:
    lag: 0.1
    # Throttle (%), thrust (N), current (A).
    table: [[-100, -14, 8], [-50, -4, 1.5], [-5, 0, 0], [5, 0, 0], [50, 5, 1.5], [100, 18, 8]]
