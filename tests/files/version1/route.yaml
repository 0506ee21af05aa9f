version: 1
name: tour
bearings_deg: [0.0, 90.0, 180.0, -90.0]
sensations:
- ranges: [1.2, null, 0.8, 2.5]
  step: [0.0, 0.0, 0.0]
- ranges: [0.9, null, 1.1, 2.5]
  step: [0.3, 0.0, 0.0]
