# A console with only the three required commands, which prompts once each is over.
serial: {baud: 9600}

console:
  newline: "\r"
  prompt: "Ok"
  echo: true
  cancel: "\x15"
  interrupt: "\x03"
  error: "(?i)error"

commands:
  drive: {send: "DRIVE {value}", unit: inch, decimals: 1}
  turn: {send: "TURN {value}", unit: degree, decimals: 0, positive: right}
  scan: {send: "SCAN", unit: inch, no_echo: 127.5}

sonar:
  bearings_deg: [0, -15, -30, -45, -60, -75, -90, -105, -120, -135, -150, -165,
                 180, 165, 150, 135, 120, 105, 90, 75, 60, 45, 30, 15]
  min_range: 0.1
  max_range: 3.2
  cone_deg: 22

body:
  radius: 0.36
  width: 0.42
  length: 0.57
  speed: 0.3
  turn_speed_deg: 45
  scan_time: 2.5
