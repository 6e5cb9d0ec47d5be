format: 1
angles: radians
depth: -z
time: {column: stamp, scale: 0.001}
commands: [pwm1, pwm2, pwm3, pwm4, pwm5]
neutral: 1500
span: 400
