# How to reach Nessie through rosbridge. Test this file with a command that arms nothing:
#   divetree check mission.yaml --hardware link.yaml
format: 1
driver: ros
url: ws://nessie.local:9090
profile: nessie  # her topics; another vehicle names its own `odometry` and `thrusters`

# Seconds without a command after which the vehicle stops its own thrusters. rosbridge has no such
# timer, so verify yours with `divetree thruster-test`.
deadman: 0.5
