<!-- A two-wheel balance bot. Names after a dollar sign come from a robot description (mjcf.py).
     x forward, y left, z up, from the axle's centre. Geoms carry no mass and collide only in pairs. -->
<mujoco model="balance bot">
  <option timestep="$timestep" cone="$cone" tolerance="1e-4">
    <flag island="disable" limit="disable" equality="disable" midphase="disable" warmstart="$warmstart"/>
  </option>
  <statistic extent="$extent" center="0 0 $radius"/>
  <visual>
    <headlight ambient=".45 .45 .45" diffuse=".5 .5 .5"/>
    <global offwidth="1280" offheight="960"/>
  </visual>

  <default>
    <geom contype="0" conaffinity="0"/>
    <!-- Damping stands for back-EMF, and armature for the rotor behind the gears. -->
    <joint axis="0 1 0" damping="$damping" armature="$armature" frictionloss="$friction"/>
    <motor gear="$stall_torque" ctrlrange="-1 1"/>
    <pair friction="0.8 0.8 0.005 0.0001 0.0001"/>
  </default>

  <worldbody>
    <geom name="floor" type="plane" size="0 0 1"/>
    <body name="chassis" pos="0 0 $radius">
      <freejoint name="chassis"/>
      <inertial pos="$com" mass="$body_mass" diaginertia="$body_inertia"/>
      <geom name="shell" type="box" pos="$shell_centre" size="$shell_half_size"/>
      <site name="imu" pos="$imu" group="4"/>
      <body name="left" pos="0 $half_track 0">
        <joint name="left"/>
        <inertial pos="0 0 0" mass="$wheel_mass" diaginertia="$wheel_inertia"/>
        <geom name="left" type="$tyre" size="$radius $tread" zaxis="0 1 0"/>
      </body>
      <body name="right" pos="0 -$half_track 0">
        <joint name="right"/>
        <inertial pos="0 0 0" mass="$wheel_mass" diaginertia="$wheel_inertia"/>
        <geom name="right" type="$tyre" size="$radius $tread" zaxis="0 1 0"/>
      </body>
    </body>
  </worldbody>

  <contact>
    <pair name="left" geom1="floor" geom2="left"/>
    <pair name="right" geom1="floor" geom2="right"/>
  </contact>

  <actuator>
    <motor name="left" joint="left"/>
    <motor name="right" joint="right"/>
  </actuator>

  <sensor>
    <accelerometer name="accel" site="imu"/>
    <gyro name="gyro" site="imu"/>
  </sensor>
</mujoco>
