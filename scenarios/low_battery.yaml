# The battery runs low in the middle of a survey, and a guard brings the vehicle home well before
# the failsafe would. After a battery swap, `divetree run --resume` goes on with the survey.
name: Low battery and return
vehicle: bluerov2
world: {depth: 8}
mission:
  - dive: {depth: 2}
  - guard:
      when: {battery: {less_than: 0.35}}
      do:
        - lawnmower: {area: [[2, 0], [14, 0], [14, 6], [2, 6]], spacing: 1.5, depth: 2}
      then:
        - return_home
  - surface
faults:
  - battery: {at: 110, level: 0.3}
expect:
  never: [battery]
