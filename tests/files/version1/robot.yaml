body:
  radius: 0.29
commands:
  drive:
    decimals: 1
    send: DRIVE {value}
    unit: inch
  scan:
    no_echo: 127.5
    send: SCAN
    unit: inch
  turn:
    decimals: 0
    positive: right
    send: TURN {value}
    unit: degree
console:
  cancel: "\x15"
  echo: true
  error: (?i)error
  interrupt: "\x03"
  newline: "\r"
  prompt: Ok
serial:
  baud: 9600
sonar:
  bearings_deg:
  - 0.0
  - -15.0
  - -30.0
  - -45.0
  - -60.0
  - -75.0
  - -90.0
  - -105.0
  - -120.0
  - -135.0
  - -150.0
  - -165.0
  - 180.0
  - 165.0
  - 150.0
  - 135.0
  - 120.0
  - 105.0
  - 90.0
  - 75.0
  - 60.0
  - 45.0
  - 30.0
  - 15.0
  cone_deg: 22.0
  max_range: 3.2
  min_range: 0.1
