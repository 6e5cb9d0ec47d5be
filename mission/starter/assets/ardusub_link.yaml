# How to reach a vehicle that runs ArduSub. Test this file with a command that arms nothing:
#   divetree check mission.yaml --hardware link.yaml
# Offsets are metres forward, right and down from the body origin of the vehicle file: measure yours.
format: 1
driver: ardusub
endpoint: udpin:0.0.0.0:14552  # in BlueOS, add a UDP client endpoint to this computer and port

# A dive changes whose sticks the autopilot obeys, and changes it back at the end. Read "The pilot
# and the system IDs" in the manual's page on drivers, and then allow it here.
write_station_id: false

dvl: {host: 192.168.2.95, offset: [0, 0, 0]}  # a Water Linked DVL
depth: {offset: [0, 0, 0]}
battery: {full: 16.8, empty: 13.2}  # V

# navigation: {heading: gyro}  # where steel spoils the compass
# payloads:
#   light: {servo: 13}
#   gripper: {servo: 11, low: 1100, high: 1900}
#   camera: {relay: 0}
