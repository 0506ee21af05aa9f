# A worked example: a round, home-built robot with twelve sonars around its rim, wheel encoders, a
# bumper and a microcontroller on USB. hardware/README.md gives its wiring and the console that its
# firmware must offer. It has run only as the mock.
serial: {baud: 115200}

console:
  newline: "\n"
  prompt: ">"
  echo: true
  cancel: "\x15"
  interrupt: "\x03"
  error: "^ERR"

commands:
  drive: {send: "D {value}", unit: mm, decimals: 0}
  turn: {send: "T {value}", unit: degree, decimals: 1, positive: left}
  scan: {send: "S", unit: mm, no_echo: 4000}
  stop: {send: "X"}
  bumper: {send: "B"}
  odometry: {send: "O", counts_per_metre: 4000, wheel_base: 0.32, wrap: 65536}
  battery: {send: "V", low: 11.0}

sonar:
  bearings_deg: [0, 20, 40, 65, 90, 135, 180, -135, -90, -65, -40, -20]
  mounts: [[0.18, 0], [0.169, 0.062], [0.138, 0.116], [0.076, 0.163], [0, 0.18], [-0.127, 0.127],
           [-0.18, 0], [-0.127, -0.127], [0, -0.18], [0.076, -0.163], [0.138, -0.116],
           [0.169, -0.062]]
  min_range: 0.03
  max_range: 4.0
  cone_deg: 25

body: {radius: 0.2, speed: 0.25, turn_speed_deg: 60, scan_time: 0.75}
