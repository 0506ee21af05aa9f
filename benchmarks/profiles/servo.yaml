# One HC-SR04 that a servo swings over the front half. The wheels have no encoders.
serial: {baud: 115200}
console: {newline: "\n", prompt: ">", error: "^ERR"}
commands:
  drive: {send: "D {value}", unit: mm}
  turn: {send: "T {value}", unit: degree, decimals: 1, positive: left}
  stop: {send: "X"}
  scan: {send: "S", unit: mm, no_echo: 4000}
sonar:
  bearings_deg: [90, 75, 60, 45, 30, 15, 0, -15, -30, -45, -60, -75, -90]
  mounts: [[0.08, 0], [0.08, 0], [0.08, 0], [0.08, 0], [0.08, 0], [0.08, 0], [0.08, 0],
           [0.08, 0], [0.08, 0], [0.08, 0], [0.08, 0], [0.08, 0], [0.08, 0]]
  min_range: 0.03
  max_range: 4.0
  cone_deg: 30
body: {radius: 0.14, speed: 0.2, turn_speed_deg: 90, scan_time: 1.5}
