# BlueROV2 with six thrusters. No measured model of it has been published: every figure marked as an
# estimate is carried over from the Heavy of von Benzon et al. 2022 (doi:10.3390/jmse10121898).
# The body origin is the centre of gravity.
format: 1
name: bluerov2
control_period: 0.05

hull: {shape: box, length: 0.457, width: 0.338, height: 0.254}
mass: 11.2  # github.com/HKPolyU-UAV/bluerov2
buoyancy: 111.9  # trimmed 2 N buoyant in fresh water
water_density: 1000
centre_of_buoyancy: [0, 0, -0.02]  # Wu 2018, Flinders University
inertia: [0.099, 0.178, 0.269]  # github.com/clydemcqueen/bluerov2_gz
# Estimates: the Heavy's, with surge scaled by 0.8, heave and pitch by 0.75 and roll by 0.6 for the
# narrower frame.
added_mass: [5.1, 7.12, 14.0, 0.113, 0.101, 0.222]
linear_drag: [11.0, 0, 24.8, 0, 0.6, 0]
quadratic_drag: [113, 217, 143, 0.71, 0.35, 1.5]

# This frame cannot command pitch.
axes: {surge: 0.5, sway: 0.35, heave: 0.25, roll_rate: 15, yaw_rate: 30}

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
  p: [2.12, 1.82, 1.25, 4.14, 0.0, 2.23]
  i: [3.05, 1.63, 1.31, 11.0, 0.0, 5.93]
  d: [0.322, 0.119, 0.214, 0.0875, 0.0, 0.365]
  integral_clip: 0.729

# In ArduSub's order, pushing as for a positive mixer output. Positions are from
# github.com/HKPolyU-UAV/bluerov2, but the height of motors 1 to 4 is an estimate: level with the
# origin, as in github.com/clydemcqueen/bluerov2_gz.
thrusters:
  - {name: motor_1, model: t200, position: [0.1355, 0.1, 0], direction: [-1, 1, 0]}
  - {name: motor_2, model: t200, position: [0.1355, -0.1, 0], direction: [-1, -1, 0]}
  - {name: motor_3, model: t200, position: [-0.1475, 0.1, 0], direction: [1, 1, 0]}
  - {name: motor_4, model: t200, position: [-0.1475, -0.1, 0], direction: [1, -1, 0]}
  - {name: motor_5, model: t200, position: [0.0025, 0.1105, 0.005], direction: [0, 0, 1]}
  - {name: motor_6, model: t200, position: [0.0025, -0.1105, 0.005], direction: [0, 0, 1]}

# ArduSub's FRAME_CONFIG 1 (AP_Motors6DOF.cpp). Columns: pitch, roll, up, yaw, forward, lateral.
mixer:
  matrix:
    - [0, 0, 0, 1, -1, 1]
    - [0, 0, 0, -1, -1, -1]
    - [0, 0, 0, -1, 1, 1]
    - [0, 0, 0, 1, 1, -1]
    - [0, 1, -1, 0, 0, 0]
    - [0, -1, -1, 0, 0, 0]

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
