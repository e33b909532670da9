mjcf: robot.xml
frame_skip: 4           # 25 actions a second
time_limit: 250
keyframe: home
reset_noise: 0.01
action_scale: 0.5       # A joint's target is its angle at home + 0.5 × the action.
observation:
  - qpos[1:]            # obs[0:6]: height, pitch and the four joints
  - qvel                # obs[6:13]: obs[6] is the forward speed
  - actuator_force      # obs[13:17]
  - {values: sensordata, clip: 1}   # obs[17:19]: 1 while a foot is on the ground
ends_outside:
  qpos[torso_z]: [0.14, .inf]
  qpos[torso_pitch]: [-0.6, 0.6]
