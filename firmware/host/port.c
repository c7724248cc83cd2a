/* port.h on a workstation: every call goes to the simulated board that loaded this library. */
#include "port.h"

#include "serial.h"

/* In the order of `Port` in hosted.py. */
typedef struct {
  uint32_t (*micros)(void);
  uint32_t (*random)(void);
  bool (*transfer)(uint8_t, uint32_t, const uint8_t *, size_t, uint8_t *, size_t);
  void (*reset_bus)(void);
  void (*write_pin)(int, bool);
  void (*write_pwm)(int, uint32_t);
  bool (*read_pin)(int);
  int32_t (*read_encoder)(int, int);
  bool (*load)(void *, size_t);
  void (*store)(const void *, size_t);
} board_t;

static board_t board;

const size_t HOST_BUFFER_SIZE = SERIAL_LINE_LIMIT;

void host_connect(const board_t *simulated) { board = *simulated; }

void host_start_network(void) {
  const network_t network = access_network();
  hub_init(&network);
}

uint32_t port_micros(void) { return board.micros(); }
uint32_t port_random(void) { return board.random(); }
void port_reset_bus(void) { board.reset_bus(); }
void port_write_pin(int pin, bool high) { board.write_pin(pin, high); }
void port_write_pwm(int pin, uint32_t high_time) { board.write_pwm(pin, high_time); }
bool port_read_pin(int pin) { return board.read_pin(pin); }
int32_t port_read_encoder(int pin_a, int pin_b) { return board.read_encoder(pin_a, pin_b); }
bool port_load(void *data, size_t size) { return board.load(data, size); }
void port_store(const void *data, size_t size) { board.store(data, size); }

bool port_transfer(uint8_t address, uint32_t hertz, const uint8_t *out, size_t out_size,
                   uint8_t *in, size_t in_size) {
  return board.transfer(address, hertz, out, out_size, in, in_size);
}
