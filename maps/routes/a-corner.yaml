# Typed by hand, for any floor: a corner ahead and to the left, with open floor to the right.
name: a-corner
sensations:
  - {ahead: 0.7, left: 0.7, right: far}
