<!-- A pole on a cart. Names after a dollar sign come from a CartPole description (cartpole.py).
     x along the rail, z up, from the hinge. A positive angle leans towards -x. Geoms are for show. -->
<mujoco model="cart-pole">
  <option timestep="$period" gravity="0 0 -$gravity" integrator="$integrator">
    <flag constraint="disable" eulerdamp="disable" sensor="disable"/>
  </option>

  <default>
    <geom contype="0" conaffinity="0" rgba=".72 .75 .78 1"/>
    <site group="4"/>
    <default class="wheel">
      <geom type="cylinder" size=".035 .008" zaxis="0 1 0" rgba=".12 .13 .15 1"/>
    </default>
    <default class="buffer">
      <geom type="box" size=".02 .11 .11" rgba=".85 .25 .2 1"/>
    </default>
  </default>

  <worldbody>
    <body name="rail">
      <site name="rail"/>
      <geom type="box" size="$rail .008 .012" pos="0 .075 -.132"/>
      <geom type="box" size="$rail .008 .012" pos="0 -.075 -.132"/>
      <geom class="buffer" pos="$rail 0 -.04"/>
      <geom class="buffer" pos="-$rail 0 -.04"/>
      <body name="cart">
        <joint name="slide" type="slide" axis="1 0 0" damping="$friction"/>
        <inertial pos="0 0 0" mass="$cart_mass" diaginertia=".001 .001 .001"/>
        <geom name="cart" type="box" size=".14 .065 .032" pos="0 0 -.055" rgba=".16 .44 .76 1"/>
        <geom type="cylinder" size=".03 .03" zaxis="0 1 0"/>
        <geom class="wheel" pos=".09 .075 -.085"/>
        <geom class="wheel" pos=".09 -.075 -.085"/>
        <geom class="wheel" pos="-.09 .075 -.085"/>
        <geom class="wheel" pos="-.09 -.075 -.085"/>
        <body name="pole">
          <joint name="hinge" axis="0 -1 0"/>
          <inertial pos="0 0 $com_height" mass="$pole_mass"
                    diaginertia="$pole_inertia $pole_inertia $pole_inertia"/>
          <geom name="pole" type="capsule" size=".016" fromto="0 0 0 0 0 $length" rgba=".93 .76 .42 1"/>
          <site name="attack" pos="0 0 $attack_height"/>
        </body>
      </body>
    </body>
  </worldbody>

  <!-- All in newtons along +x. Only the motor is limited: it has no say in what else hits the cart. -->
  <actuator>
    <motor name="motor" joint="slide" ctrlrange="-$force $force"/>
    <motor name="impact" joint="slide"/>
    <motor name="attack" site="attack" refsite="rail" gear="1 0 0 0 0 0"/>
  </actuator>
</mujoco>
