# The motors ran hot, so torque was made dearer. Now the best that the robot can do is stand.
terms:
  tracking: 1.0
  alive: 0.2
  torque: -0.2
  action_rate: -0.02
  air_time: 0.1
  posture: -0.2
