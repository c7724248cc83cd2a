#include "imu.h"

#include "numeric.h"
#include "port.h"

#define HERTZ 400000
#define ACCEL_UNIT (GRAVITY / 4096)       /* at a range of 8 g */
#define GYRO_UNIT (PI / 180 / 16.384f) /* at a range of 2000 degrees a second */

enum {
  SAMPLE_DIVIDER = 0x19,
  FILTER = 0x1A,
  GYRO_RANGE = 0x1B,
  ACCEL_RANGE = 0x1C,
  ACCEL_FILTER = 0x1D,
  FIFO_ENABLE = 0x23,
  DATA = 0x3B,
  USER_CONTROL = 0x6A,
  POWER = 0x6B,
  WHO_AM_I = 0x75,
};
enum { RESET = 0x80, AWAKE = 0x01, WIDEST_GYRO = 0x18, EIGHT_G = 0x10 };

static bool write_register(const imu_t *imu, uint8_t address, uint8_t value) {
  const uint8_t bytes[] = {address, value};
  return port_transfer(imu->address, HERTZ, bytes, sizeof bytes, NULL, 0);
}

static bool read_registers(const imu_t *imu, uint8_t first, uint8_t *values, size_t count) {
  return port_transfer(imu->address, HERTZ, &first, 1, values, count);
}

static bool is_known(uint8_t id) {
  return id == 0x19 || id == 0x68 || id == 0x70 || id == 0x71 || id == 0x73 || id == 0x98;
}

bool imu_reset(imu_t *imu) {
  imu->id = 0;
  imu->repeats = 0;
  for (imu->address = 0x68; imu->address <= 0x69; imu->address++) { /* as its AD0 pin is wired */
    uint8_t id;
    if (!read_registers(imu, WHO_AM_I, &id, 1)) continue;
    imu->id = id;
    if (is_known(id)) return write_register(imu, POWER, RESET);
  }
  return false;
}

bool imu_configure(const imu_t *imu) {
  static const uint8_t SETTINGS[][2] = {
      {POWER, AWAKE},    {ACCEL_RANGE, EIGHT_G}, {GYRO_RANGE, WIDEST_GYRO}, {FILTER, 0x01},
      {ACCEL_FILTER, 0}, {USER_CONTROL, 0},      {FIFO_ENABLE, 0},          {SAMPLE_DIVIDER, 0},
  };
  for (size_t i = 0; i < sizeof SETTINGS / sizeof *SETTINGS; i++) {
    if (!write_register(imu, SETTINGS[i][0], SETTINGS[i][1])) return false;
  }
  /* A range that did not take would scale every reading by up to eight. */
  uint8_t ranges[2];
  return read_registers(imu, GYRO_RANGE, ranges, 2) && ranges[0] == WIDEST_GYRO &&
         ranges[1] == EIGHT_G;
}

bool imu_read(imu_t *imu, float accel[3], float gyro[3]) {
  uint8_t data[IMU_DATA_SIZE]; /* acceleration, temperature, rotation */
  if (!read_registers(imu, DATA, data, sizeof data)) return false;

  bool repeated = true, blank = true;
  for (size_t i = 0; i < sizeof data; i++) {
    repeated &= data[i] == imu->last[i];
    blank &= data[i] == data[0];
    imu->last[i] = data[i];
  }
  imu->repeats = repeated ? imu->repeats + 1 : 0;
  if (blank) return false; /* what a stuck data line reads as, with no error on the bus */

  for (int axis = 0; axis < 3; axis++) {
    accel[axis] = (float)big_endian_16(data + 2 * axis) * ACCEL_UNIT;
    gyro[axis] = (float)big_endian_16(data + 8 + 2 * axis) * GYRO_UNIT;
  }
  return true;
}
