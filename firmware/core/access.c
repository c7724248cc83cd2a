#include "access.h"

#include "port.h"

static void draw(char *text, int count) {
  static const char LEGIBLE[] = "abcdefghijkmnpqrstuvwxyz23456789"; /* 5 bits each */
  for (int i = 0; i < count; i++) text[i] = LEGIBLE[port_random() % (sizeof LEGIBLE - 1)];
}

network_t access_network(void) {
  network_t network;
  if (port_load(&network, sizeof network)) return network;
  network = (network_t){"upright-", ""};
  draw(network.name + sizeof "upright-" - 1, 5);
  draw(network.password, 12);
  port_store(&network, sizeof network);
  return network;
}

/* The rest of `text` after `prefix`, or NULL. */
static const char *after(const char *text, const char *prefix) {
  for (; *prefix; text++, prefix++) {
    if (*text != *prefix) return NULL;
  }
  return text;
}

/* A foreign site can point its own name at the robot, and so match Origin to Host. It cannot be
 * served from an address or from localhost. */
static bool is_address(const char *host) {
  const char *rest = after(host, "localhost");
  if (rest && *rest && *rest != ':') return false;
  for (const char *at = rest ? rest : host; *at; at++) {
    if ((*at < '0' || *at > '9') && *at != '.' && *at != ':') return false;
  }
  return *host != '\0';
}

bool access_allowed(const char *host, const char *origin) {
  if (!is_address(host)) return false;
  if (!origin) return true; /* browsers always send one */
  const char *rest = after(origin, "http://");
  rest = rest ? after(rest, host) : NULL;
  return rest && !*rest;
}
