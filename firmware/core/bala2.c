#include "bala2.h"

#include "numeric.h"
#include "port.h"

#define HERTZ 100000

enum { BASE = 0x3A, BASE_PWM = 0x00, BASE_COUNTS = 0x10, FULL_PWM = 1023 };
enum { GAUGE = 0x75, GAUGE_CONTROL = 0x00, GAUGE_LEVEL = 0x78, STAY_ON = 0x02 };

static bool read_registers(uint8_t device, uint8_t first, uint8_t *values, size_t count) {
  return port_transfer(device, HERTZ, &first, 1, values, count);
}

bool bala2_drive(const float duty[2]) {
  uint8_t bytes[5] = {BASE_PWM};
  for (int channel = 0; channel < 2; channel++) {
    const uint16_t pwm = (uint16_t)nearest(duty[channel] * FULL_PWM);
    bytes[1 + 2 * channel] = (uint8_t)(pwm >> 8);
    bytes[2 + 2 * channel] = (uint8_t)pwm;
  }
  return port_transfer(BASE, HERTZ, bytes, sizeof bytes, NULL, 0);
}

bool bala2_read_counts(int32_t counts[2]) {
  uint8_t bytes[8];
  if (!read_registers(BASE, BASE_COUNTS, bytes, sizeof bytes)) return false;
  counts[0] = big_endian_32(bytes);
  counts[1] = big_endian_32(bytes + 4);
  return true;
}

void bala2_keep_power_on(void) {
  uint8_t bytes[2] = {GAUGE_CONTROL};
  if (!read_registers(GAUGE, GAUGE_CONTROL, &bytes[1], 1)) return;
  bytes[1] |= STAY_ON;
  port_transfer(GAUGE, HERTZ, bytes, sizeof bytes, NULL, 0);
}

int8_t bala2_battery(void) {
  uint8_t level;
  if (!read_registers(GAUGE, GAUGE_LEVEL, &level, 1)) return BATTERY_UNKNOWN;
  switch (level >> 4) { /* a bit is set for each of four lamps that is out */
    case 0x0: return 100;
    case 0x8: return 75;
    case 0xC: return 50;
    case 0xE: return 25;
    default: return 0;
  }
}
