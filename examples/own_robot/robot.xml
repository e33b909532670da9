<!-- Trotter: a planar robot of 3 kg, on two legs with a hip and a knee each. -->
<mujoco model="trotter">
  <compiler angle="radian"/>
  <option timestep="0.01" integrator="implicitfast"/>
  <default>
    <joint axis="0 1 0" armature="0.01" damping="0.2"/>
    <geom type="capsule" size="0.02" contype="1" conaffinity="0" friction="1" rgba="0.85 0.55 0.2 1"/>
    <position kp="15" forcerange="-6 6"/>
    <site size="0.035"/>
    <default class="root">
      <joint armature="0" damping="0"/>
    </default>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="100 2 0.1" conaffinity="1" rgba="0.8 0.85 0.8 1"/>
    <body name="torso">
      <joint name="torso_x" class="root" type="slide" axis="1 0 0"/>
      <joint name="torso_z" class="root" type="slide" axis="0 0 1"/>
      <joint name="torso_pitch" class="root"/>
      <geom fromto="-0.22 0 0 0.22 0 0" size="0.04" mass="2.2"/>
      <body name="back_thigh" pos="-0.2 0 0">
        <joint name="back_hip" range="-0.6 1.6"/>
        <geom fromto="0 0 0 0 0 -0.13" mass="0.25"/>
        <body name="back_shin" pos="0 0 -0.13">
          <joint name="back_knee" range="-2.2 0"/>
          <geom fromto="0 0 0 0 0 -0.13" mass="0.15"/>
          <site name="back_foot" pos="0 0 -0.13"/>
        </body>
      </body>
      <body name="front_thigh" pos="0.2 0 0">
        <joint name="front_hip" range="-0.6 1.6"/>
        <geom fromto="0 0 0 0 0 -0.13" mass="0.25"/>
        <body name="front_shin" pos="0 0 -0.13">
          <joint name="front_knee" range="-2.2 0"/>
          <geom fromto="0 0 0 0 0 -0.13" mass="0.15"/>
          <site name="front_foot" pos="0 0 -0.13"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="back_hip"/>
    <position joint="back_knee"/>
    <position joint="front_hip"/>
    <position joint="front_knee"/>
  </actuator>
  <sensor>
    <touch name="back_foot_force" site="back_foot"/>
    <touch name="front_foot_force" site="front_foot"/>
  </sensor>
  <keyframe>
    <key name="home" qpos="0 0.255 0 0.5 -1 0.5 -1" ctrl="0.5 -1 0.5 -1"/>
  </keyframe>
</mujoco>
