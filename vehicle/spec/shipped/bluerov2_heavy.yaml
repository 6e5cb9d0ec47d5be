# BlueROV2 Heavy, after von Benzon et al. 2022 (doi:10.3390/jmse10121898), as quoted in
# github.com/ViktorNfa/bluerov2_dynamics. The body origin is the centre of gravity.
format: 1
name: bluerov2_heavy
control_period: 0.05

hull: {shape: box, length: 0.457, width: 0.575, height: 0.254}
mass: 13.5
buoyancy: 134.4  # trimmed 2 N buoyant in fresh water; the published vehicle is 1 N heavy
water_density: 1000
centre_of_buoyancy: [0, 0, -0.01]
inertia: [0.26, 0.23, 0.37]
added_mass: [6.36, 7.12, 18.68, 0.189, 0.135, 0.222]
# Measured against bollard thrust, so this drag includes the propellers' inflow loss.
linear_drag: [13.7, 0, 33, 0, 0.8, 0]
quadratic_drag: [141, 217, 190, 1.19, 0.47, 1.5]

axes: {surge: 0.5, sway: 0.35, heave: 0.35, roll_rate: 15, pitch_rate: 15, yaw_rate: 30}

rating: {depth: 100, speed: 1.5}
# An 18 Ah pack of four lithium-ion cells in series. The load and the resistance are estimates.
battery:
  capacity: 266
  voltage: 16
  hotel_load: 25
  full_voltage: 16.8
  empty_voltage: 13.2
  resistance: 0.02
payloads: [camera, light, gripper]

sensors:
  # A Water Linked A50; noise and dropout as recorded at sea in SINTEF's SOLAQUA data.
  dvl: {rate: 5, latency: 0.2, noise: 0.0054, dropout: 0.065, min_range: 0.05, max_range: 50}
  imu: {gyro_noise: 0.32, attitude_noise: 0.08}
  # The stock vehicle has none of these three: remove those that yours lacks.
  ranges: {bearings: [-90, -60, -40, -20, 0, 20, 40, 60, 90, 180], max_range: 10}
  gps: {}
  detector: {}

# From `divetree tune`, in simulation.
pid:
  p: [1.65, 1.63, 1.02, 3.24, 4.56, 3.46]
  i: [2.32, 1.48, 1.42, 8.96, 12.7, 5.09]
  d: [0.109, 0.0882, 0.0548, 0.0774, 0.0765, 0.0518]
  integral_clip: 1.43

# In ArduSub's order, pushing as for a positive mixer output.
thrusters:
  - {name: motor_1, model: t200, position: [0.156, 0.111, 0.085], direction: [-1, 1, 0]}
  - {name: motor_2, model: t200, position: [0.156, -0.111, 0.085], direction: [-1, -1, 0]}
  - {name: motor_3, model: t200, position: [-0.156, 0.111, 0.085], direction: [1, 1, 0]}
  - {name: motor_4, model: t200, position: [-0.156, -0.111, 0.085], direction: [1, -1, 0]}
  - {name: motor_5, model: t200, position: [0.12, 0.218, 0], direction: [0, 0, 1]}
  - {name: motor_6, model: t200, position: [0.12, -0.218, 0], direction: [0, 0, 1]}
  - {name: motor_7, model: t200, position: [-0.12, 0.218, 0], direction: [0, 0, 1]}
  - {name: motor_8, model: t200, position: [-0.12, -0.218, 0], direction: [0, 0, 1]}

# ArduSub's FRAME_CONFIG 2 (AP_Motors6DOF.cpp). Columns: pitch, roll, up, yaw, forward, lateral.
mixer:
  matrix:
    - [0, 0, 0, 1, -1, 1]
    - [0, 0, 0, -1, -1, -1]
    - [0, 0, 0, -1, 1, 1]
    - [0, 0, 0, 1, 1, -1]
    - [-1, 1, -1, 0, 0, 0]
    - [-1, -1, -1, 0, 0, 0]
    - [1, 1, -1, 0, 0, 0]
    - [1, -1, -1, 0, 0, 0]

# Blue Robotics' bollard measurements at 16 V (public performance data, September 2019), with their
# deadband. Rows are throttle (% of 400 µs from neutral), thrust (N) and current (A).
thruster_models:
  t200:
    delay: 0.08  # through ArduSub, measured in github.com/PyoSH/brov_ros2
    lag: 0.03  # between von Benzon's 0.02 s and the 0.05 s of github.com/warplab/isaac-auv-env
    table: [
      [-100, -39.91, 24.3], [-85, -32.47, 16.45], [-75, -26.56, 11.93], [-65, -21.53, 8.6],
      [-55, -16.37, 5.5], [-45, -11.79, 3.39], [-35, -8.05, 1.7], [-25, -4.71, 0.7],
      [-15, -1.78, 0.2], [-8, -0.36, 0.05], [-7, 0, 0], [0, 0, 0],
      [7, 0, 0], [8, 0.4, 0.05], [15, 2.13, 0.2], [25, 5.92, 0.8],
      [35, 10.14, 1.8], [45, 15.08, 3.5], [55, 20.82, 5.69], [65, 27.05, 8.7],
      [75, 33.54, 11.93], [85, 41.72, 16.41], [100, 51.44, 23.83],
    ]
