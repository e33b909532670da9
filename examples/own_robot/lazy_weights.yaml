# The motors ran hot, so torque was made dearer. Then the robot fell, so alive was raised.
terms:
  tracking: 1.0
  alive: 8.0
  torque: -0.1
  action_rate: -0.02
  air_time: 0.1
  posture: -0.2
