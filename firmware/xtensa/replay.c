/* A port that answers from a tape on standard input, and writes down all that the core does.
 * tape.py makes the tape. Every number is a little-endian 32-bit word. */
#include "control.h"
#include "port.h"
#include "serial.h"

enum { READ = 12, WRITE = 13 };
enum { END, STEP, RECEIVE, POLL };

int system_call(int number, int file, const void *buffer, size_t size);

static void take(void *data, size_t size) {
  if (size > 0) system_call(READ, 0, data, size);
}

static uint32_t take_word(void) {
  uint32_t word = END;
  take(&word, sizeof word);
  return word;
}

static void give(const void *data, size_t size) { system_call(WRITE, 1, data, size); }

static void give_word(uint32_t word) { give(&word, sizeof word); }

uint32_t port_micros(void) { return take_word(); }
uint32_t port_random(void) { return take_word(); }
void port_reset_bus(void) { give_word(0); }
void port_write_pin(int pin, bool high) { give_word((uint32_t)pin << 16 | high); }
void port_write_pwm(int pin, uint32_t high_time) { give_word((uint32_t)pin << 16 | high_time); }
void port_store(const void *data, size_t size) { give(data, size); }

bool port_read_pin(int pin) {
  give_word((uint32_t)pin);
  return take_word();
}

int32_t port_read_encoder(int pin_a, int pin_b) {
  give_word((uint32_t)(pin_a << 16 | pin_b));
  return (int32_t)take_word();
}

bool port_load(void *data, size_t size) {
  if (!take_word()) return false;
  take(data, size);
  return true;
}

bool port_transfer(uint8_t address, uint32_t hertz, const uint8_t *out, size_t out_size,
                   uint8_t *in, size_t in_size) {
  give_word(address);
  give_word(hertz);
  give(out, out_size);
  return port_load(in, in_size);
}

int main(void) {
  static char line[SERIAL_LINE_LIMIT];
  control_idle();
  const network_t network = access_network();
  hub_init(&network);
  control_init(false);
  for (uint32_t action; (action = take_word()) != END;) {
    if (action == STEP) control_step();
    if (action == POLL) give(line, serial_poll(line));
    if (action == RECEIVE) {
      const size_t size = take_word();
      take(line, size);
      serial_receive(line, size);
    }
  }
  return 0;
}
