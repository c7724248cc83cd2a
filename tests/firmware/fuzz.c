/* Feeds arbitrary bytes to every parser in the core, and arbitrary sensor data to the control loop.
 *
 * The tests give it seeded mutations on standard input. For a longer, guided hunt, build it beside
 * a project's main/ folder with -DGUIDED -fsanitize=fuzzer,address,undefined.
 */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "control.h"
#include "mailbox.h"
#include "port.h"
#include "safety.h"
#include "serial.h"

static uint32_t clock_us, seed = 1;
static uint8_t pwm[4];
static bool wild; /* the chips answer with noise, and not as a still robot's would */

uint32_t port_random(void) { return (seed = seed * 1664525 + 1013904223) >> 8; }
uint32_t port_micros(void) { return clock_us; }
void port_reset_bus(void) {}
void port_write_pin(int pin, bool high) {}
void port_write_pwm(int pin, uint32_t high_time) {}
bool port_read_pin(int pin) { return true; }
int32_t port_read_encoder(int pin_a, int pin_b) { return 0; }
bool port_load(void *data, size_t size) { return false; }
void port_store(const void *data, size_t size) {}

bool port_transfer(uint8_t address, uint32_t hertz, const uint8_t *out, size_t out_size,
                   uint8_t *in, size_t in_size) {
  if (address == 0x3A && out_size == 5) memcpy(pwm, out + 1, 4);
  for (size_t i = 0; i < in_size; i++) in[i] = wild ? (uint8_t)port_random() : 0;
  if (wild || address != 0x68 || in_size == 0) return true;
  if (out[0] == 0x75) in[0] = 0x19;
  if (out[0] == 0x1B) memcpy(in, "\x18\x10", 2);
  if (out[0] == 0x3B) in[4] = 0x10, in[7] = (uint8_t)port_random(); /* 1 g up, and a temperature */
  return true;
}

static unsigned states_seen;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static char line[SERIAL_LINE_LIMIT];
  static int client;
  if (!client) {
    const network_t network = access_network();
    clock_us = UINT32_MAX - 5000000; /* so that it wraps */
    hub_init(&network);
    control_init(false);
    client = hub_open();
  }

  const frame_t frame = frame_parse((const char *)data, size);
  assert(frame.vel >= -1 && frame.vel <= 1 && frame.yaw >= -1 && frame.yaw <= 1);
  hub_receive(client, (const char *)data, size);
  serial_receive((const char *)data, size);
  char *text = calloc(size + 1, 1);
  memcpy(text, data, size);
  access_allowed(text, text + size / 2);
  access_allowed("192.168.4.1", text);
  free(text);

  wild = port_random() % 2000 == 0 || (wild && port_random() % 3);
  clock_us += 5000;
  control_step();
  sample_t sample;
  assert(mailbox_sample(mailbox_published() - 1, &sample));
  assert(sample.state >= STATE_BALANCING || !memcmp(pwm, "\0\0\0\0", 4));
  for (int i = 0; i < 4; i += 2) assert(abs((int16_t)(pwm[i] << 8 | pwm[i + 1])) <= 1023);
  states_seen |= 1u << sample.state;

  const size_t length = hub_poll(client, line);
  assert(length == 0 || (length < MESSAGE_LIMIT && line[length - 1] == '}'));
  serial_poll(line);
  return 0;
}

#ifndef GUIDED
int main(void) {
  unsigned count = 0;
  for (uint16_t size; fread(&size, sizeof size, 1, stdin); count++) {
    uint8_t *data = malloc(size); /* of the exact size, so that one byte too many is caught */
    if (fread(data, 1, size, stdin) != size) return 1;
    LLVMFuzzerTestOneInput(data, size);
    free(data);
  }
  printf("%u inputs; balanced: %u\n", count, states_seen >> STATE_BALANCING & 1);
  return 0;
}
#endif
