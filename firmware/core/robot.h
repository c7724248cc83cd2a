/* What the firmware knows of its robot. Upright writes robot_values.h from the robot file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NO_PIN (-1)
#define PERIOD_US 5000
#define PERIOD (PERIOD_US * 1e-6f)
#define STEPS(milliseconds) ((milliseconds) * 1000 / PERIOD_US)

typedef struct {
  int8_t in1, in2, enable, encoder_a, encoder_b;
} channel_pins_t;

typedef struct {
  const char *id;    /* the fingerprint of the mechanics, which the controller must share */
  const char *about; /* a JSON object with the name and the [board] table, for clients */

  bool has_base; /* a BALA2's base on the bus, in place of an H-bridge and encoders on pins */
  int8_t sda, scl, standby, buttons[3], held_low[2];
  channel_pins_t channels[2];

  int8_t imu_axes[3]; /* the chip's axis for forward, left and up: 1 is +x, -2 is -y */
  int8_t motor_signs[2], encoder_signs[2]; /* of the left and the right wheel */
  bool swap_motors, swap_encoders;

  float wheel_radius;  /* m */
  float tick;          /* rad of the wheel per encoder count */
  float free_speed;    /* rad/s of the wheel */
  float balance_pitch; /* rad */
  float arming_lean;   /* rad from the balance point, within which the robot counts as upright */
  int32_t runaway_steps; /* longer than nearly any recovery keeps the motors flat out */
} robot_t;

extern const robot_t ROBOT;
