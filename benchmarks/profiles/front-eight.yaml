# Eight Polaroids across the front, placed as on a Pioneer, on a round body.
serial: {baud: 115200}
console: {newline: "\n", prompt: ">", error: "^ERR"}
commands:
  drive: {send: "D {value}", unit: mm}
  turn: {send: "T {value}", unit: degree, decimals: 1, positive: left}
  stop: {send: "X"}
  scan: {send: "S", unit: mm, no_echo: 5000}
  odometry: {send: "O", counts_per_metre: 10000, wheel_base: 0.33}
sonar:
  bearings_deg: [90, 50, 30, 10, -10, -30, -50, -90]
  mounts: [[0.069, 0.136], [0.114, 0.119], [0.148, 0.078], [0.166, 0.027],
           [0.166, -0.027], [0.148, -0.078], [0.114, -0.119], [0.069, -0.136]]
  min_range: 0.1
  max_range: 5.0
  cone_deg: 25
body: {radius: 0.26, speed: 0.3, turn_speed_deg: 45, scan_time: 0.32}
