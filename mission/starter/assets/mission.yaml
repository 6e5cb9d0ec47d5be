# yaml-language-server: $schema=scenario.schema.json
# Positions are metres north and east of the launch point, depth is positive down, and headings are
# degrees clockwise from north. `divetree schema --markdown` lists every step and key.
name: First dive
vehicle: vehicle.yaml
skill: learned  # or pid, or the folder that `divetree train` wrote
start: {depth: 0.2}

# The simulated scene. A real vehicle ignores it.
world:
  depth: 3
  tank: {north: [-4, 8], east: [-4, 8]}

# The supervisor keeps these whatever the mission asks for, on a real vehicle too.
# Before you arm one, set them to fit inside your own pool.
limits:
  max_depth: 2
  min_altitude: 0.5
  fence: [[-3.5, -3.5], [-3.5, 7.5], [7.5, 7.5], [7.5, -3.5]]  # north, east
  max_thrust: 0.5  # of each thruster's permitted maximum

mission:
  - dive: {depth: 1}
  - hold: {seconds: 5}
  - goto: {north: 3, east: 0, speed: 0.25}
  - goto: {north: 3, east: 3, speed: 0.25}
  - return_home
  - surface
