/* The BALA2's motor base, and the IP5306 battery gauge of the M5Stack Fire on top of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define BATTERY_UNKNOWN (-1)

/* The base holds these duties until it is sent others, even through a reset of the ESP32. */
bool bala2_drive(const float duty[2]);
bool bala2_read_counts(int32_t counts[2]);

void bala2_keep_power_on(void); /* the IP5306 otherwise switches off under a light load */
int8_t bala2_battery(void);     /* percent in steps of 25, or BATTERY_UNKNOWN */
