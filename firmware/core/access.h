/* Who may reach the robot. */
#pragma once

#include <stdbool.h>

typedef struct {
  char name[16], password[16];
} network_t;

/* This robot's own Wi-Fi name and password, drawn on its first boot and kept from then on. */
network_t access_network(void);

/* Whether to accept a request with these Host and Origin headers; `origin` is NULL if absent. */
bool access_allowed(const char *host, const char *origin);
