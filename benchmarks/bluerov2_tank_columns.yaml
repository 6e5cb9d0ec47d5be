# The columns of github.com/oceansystemslab/Bluerov2_trajectory_dataset, with a time column added.
# Its frames have z up and y to the left, so both are negated. That vehicle reverses four motors.
angles: radians
time: t
north: x
east: -y
depth: -z
quaternion: [qx, -qy, -qz, qw]
surge: Bu
sway: -Bv
heave: -Bw
roll_rate: Bp
pitch_rate: -Bq
yaw_rate: -Br
commands: [-pwm1, -pwm2, pwm3, pwm4, -pwm5, pwm6, pwm7, -pwm8]
neutral: 1500
span: 400
