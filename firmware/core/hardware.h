/* Either board, seen in the chassis frame: x forward, y left, z up; left wheel, then right. */
#pragma once

#include "imu.h"

typedef enum { HARDWARE_WAKING, HARDWARE_READY, HARDWARE_NO_IMU, HARDWARE_NO_BASE } wake_t;

typedef struct {
  imu_t imu;
  bool base_found;
  uint32_t waking_steps;

  float accel[3], gyro[3]; /* m/s^2 and rad/s */
  int32_t ticks[2];        /* from 0 at boot, rising forwards */
  int32_t turned[2];       /* ticks in the last step */
  int32_t expected[2];     /* what each encoder would read now if its wheel had stopped */
  int8_t battery;          /* percent, or BATTERY_UNKNOWN */
  uint32_t failed_reads;   /* in a row */
  uint32_t battery_age, button_steps;
} hardware_t;

/* Find and set up the chips, a little on each step. After any answer but HARDWARE_WAKING, the next
 * call starts again. */
wake_t hardware_wake(hardware_t *hardware);

/* False if a read failed. What it would have given is then carried on from the last good one. */
bool hardware_sense(hardware_t *hardware);

bool hardware_button_pressed(hardware_t *hardware); /* true on one step of each press */

/* Both are false if the motors may not have heard. */
bool hardware_drive(const float duty[2]);
bool hardware_release(void);
