/* The protocol over a cable: a frame or a message to a line. Callers take turns with the hub's. */
#pragma once

#include "hub.h"

#define SERIAL_BAUD 460800
#define SERIAL_LINE_LIMIT (MESSAGE_LIMIT + 7)

void serial_receive(const char *bytes, size_t size);

/* Write "\n", the next message, "*", its CRC-16/XMODEM in hex, and "\n". Returns the size or 0.
 * The check tells messages from boot chatter, and the first newline parts them from it. */
size_t serial_poll(char line[SERIAL_LINE_LIMIT]);
