/* InvenSense's MPU6050, MPU6500, MPU6886, MPU9250 and ICM20689, which one set-up serves. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define IMU_DATA_SIZE 14

typedef struct {
  uint8_t address;
  uint8_t id; /* WHO_AM_I, or 0 if nothing answered */
  uint8_t last[IMU_DATA_SIZE];
  uint32_t repeats; /* readings in a row that equalled the last; noise keeps a live chip's at 0 */
} imu_t;

/* Find and reset the chip. It needs 100 ms before `imu_configure`, and again before `imu_read`. */
bool imu_reset(imu_t *imu);
bool imu_configure(const imu_t *imu);

/* m/s^2 and rad/s along the chip's own axes. A failed read changes nothing. */
bool imu_read(imu_t *imu, float accel[3], float gyro[3]);
