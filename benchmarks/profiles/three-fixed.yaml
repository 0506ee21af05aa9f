# Three HC-SR04: one ahead, and one half way to each side.
serial: {baud: 115200}
console: {newline: "\n", prompt: ">", error: "^ERR"}
commands:
  drive: {send: "D {value}", unit: mm}
  turn: {send: "T {value}", unit: degree, decimals: 1, positive: left}
  stop: {send: "X"}
  scan: {send: "S", unit: mm, no_echo: 4000}
  odometry: {send: "O", counts_per_metre: 4000, wheel_base: 0.2}
sonar:
  bearings_deg: [45, 0, -45]
  mounts: [[0.09, 0.09], [0.13, 0], [0.09, -0.09]]
  min_range: 0.03
  max_range: 4.0
  cone_deg: 15
body: {radius: 0.15, speed: 0.2, turn_speed_deg: 90, scan_time: 0.2}
