/* The firmware's own estimate of how the robot moves. Safety never relies on the controller's. */
#pragma once

#include "hardware.h"

typedef struct {
  uint32_t count;
  float gyro_sum[3], gyro_squares[3];
  float accel_sums[2][3]; /* over each half of the window */
} calibration_t;

typedef struct {
  calibration_t calibration;
  float bias[3], gyro[3]; /* rad/s; `gyro` has the bias removed */
  float pitch;            /* rad, positive forwards */
  float disagreement;     /* rad from `pitch` to what the accelerometer says */
  float sideways;         /* the sine of the roll */
  float rotation[3];      /* rad/s, smoothed */
  float wheels[2];        /* shares of the free speed, smoothed */
  float speed, yaw_rate;  /* m/s and rad/s left, smoothed */
} motion_t;

/* Measure the gyro's bias. True, and ready for `motion_update`, after a second without movement. */
bool motion_calibrate(motion_t *motion, const hardware_t *hardware);

/* Under power the accelerometer feels the wheels as well as gravity, and is trusted less. */
void motion_update(motion_t *motion, const hardware_t *hardware, bool powered);
