# Heathkit Hero 2000, through the terminal port of its ROM BASIC.
#
# UNCONFIRMED: no real Hero 2000 has run this profile. The line settings, the sonar and the body come
# from secondary sources; the keywords, prompt, units and signs are guesses. Copy this file, and let
# `cnmctl doctor` and `cnmctl calibrate` tell you which keys to change.
serial: {baud: 9600}

console:
  newline: "\r"         # ends each line that is sent
  prompt: "Ok"          # printed when a command has finished
  echo: true            # typed characters come back, so each line is checked before Enter
  cancel: "\x15"        # Ctrl-U throws away a half-typed line
  interrupt: "\x03"     # Ctrl-C breaks off a running command
  error: "(?i)error"    # a reply that matches this is a refusal

commands:
  drive: {send: "DRIVE {value}", unit: inch, decimals: 1}
  turn: {send: "TURN {value}", unit: degree, decimals: 0, positive: right}
  scan: {send: "SCAN", unit: inch, no_echo: 127.5}
  # Optional; see docs/robot.md. The keywords are placeholders.
  # stop: {send: "HALT"}
  # low_sonar: {send: "PRINT BASESONAR", unit: inch, no_echo: 127.5}
  # speak: {send: 'SAY "{text}"'}

sonar:
  bearings_deg: [0, -15, -30, -45, -60, -75, -90, -105, -120, -135, -150, -165,
                 180, 165, 150, 135, 120, 105, 90, 75, 60, 45, 30, 15]
  min_range: 0.1
  max_range: 3.2
  cone_deg: 22

body:
  radius: 0.36          # from the turning centre to a corner
  width: 0.42
  length: 0.57
  speed: 0.3
  turn_speed_deg: 45
  scan_time: 2.5
