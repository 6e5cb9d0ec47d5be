# A survey planned in latitude and longitude, with a photograph every five seconds and a GPS fix
# before the way home.
name: Lake survey
vehicle: nessie
origin: {lat: 56.2300, lon: -4.3000}
world:
  depth: 12
  current: {north: 0.02, east: 0.05}
limits:
  max_depth: 8
  min_altitude: 2
  fence: {lat: 56.2301, lon: -4.2999, radius: 45}
mission:
  - dive: {depth: 3}
  - parallel:
      do:
        - lawnmower:
            area:
              - {lat: 56.23003, lon: -4.29997}
              - {lat: 56.23021, lon: -4.29997}
              - {lat: 56.23021, lon: -4.29981}
              - {lat: 56.23009, lon: -4.29978}
            spacing: 3
            depth: 3
      monitors:
        - repeat: {times: 1000, do: [{camera: {seconds: 0.5}}, {wait: 4.5}]}
  - gps_fix: {seconds: 10}
  - return_home
  - surface
