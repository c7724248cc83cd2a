#include "serial.h"

static char incoming[FRAME_LIMIT + 1]; /* a line that fills this is too long to parse */
static size_t filled;

void serial_receive(const char *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) {
    if (bytes[i] == '\n') {
      hub_receive(HUB_SERIAL, incoming, filled);
      filled = 0;
    } else if (filled < sizeof incoming) {
      incoming[filled++] = bytes[i];
    }
  }
}

static uint16_t crc(const char *text, size_t size) {
  uint32_t remainder = 0;
  for (size_t i = 0; i < size; i++) {
    remainder ^= (uint32_t)(uint8_t)text[i] << 8;
    for (int bit = 0; bit < 8; bit++) {
      remainder = remainder << 1 ^ (remainder & 0x8000 ? 0x1021 : 0);
    }
  }
  return (uint16_t)remainder;
}

size_t serial_poll(char line[SERIAL_LINE_LIMIT]) {
  const size_t size = hub_poll(HUB_SERIAL, line + 1);
  if (size == 0) return 0;
  const uint16_t check = crc(line + 1, size);
  char *end = line + 1 + size;
  *end++ = '*';
  for (int shift = 12; shift >= 0; shift -= 4) *end++ = "0123456789abcdef"[check >> shift & 0xF];
  line[0] = *end++ = '\n';
  return (size_t)(end - line);
}
