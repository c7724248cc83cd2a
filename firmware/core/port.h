/* All that the core asks of a platform. esp32/ and host/ each supply these functions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PORT_PWM_FULL 1024

uint32_t port_micros(void); /* wraps every 71 minutes */
uint32_t port_random(void);

/* One I2C transaction: a write and then, if `in_size` is not 0, a repeated start and a read. */
bool port_transfer(uint8_t address, uint32_t hertz, const uint8_t *out, size_t out_size,
                   uint8_t *in, size_t in_size);
void port_reset_bus(void); /* frees a bus that a device is holding low */

/* A pin is set up on its first use, and keeps that role. */
void port_write_pin(int pin, bool high);
void port_write_pwm(int pin, uint32_t high_time); /* from 0 to PORT_PWM_FULL */
bool port_read_pin(int pin);                      /* pulled up, where the pin can be */
int32_t port_read_encoder(int pin_a, int pin_b);  /* a running count of every edge */

/* One record that outlives a reset. Storing parks both of an ESP32's cores, so only boot does. */
bool port_load(void *data, size_t size);
void port_store(const void *data, size_t size);
