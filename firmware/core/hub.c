#include "hub.h"

#include "message.h"
#include "port.h"
#include "robot.h"

#define NOBODY (-1)
#define SEAT_KEPT_US 1000000 /* after the driver's last command */
#define TELEMETRY_STEPS STEPS(40)
#define BATCH 4          /* samples that are worth a message */
#define SAMPLE_LIMIT 220 /* bytes, with every number at its longest */

typedef struct {
  bool open, logging, wants_hello, wants_pong;
  int32_t ping;
  uint32_t told, next_sample; /* steps */
} client_t;

static client_t clients[HUB_CLIENTS];
static network_t network;
static uint32_t boot; /* tells a logger that the robot has restarted */
static int driver;
static uint32_t driven_at;

void hub_init(const network_t *own_network) {
  network = *own_network;
  boot = port_random() % 1000000;
  driver = NOBODY;
  clients[HUB_SERIAL].open = true;
}

int hub_open(void) {
  for (int client = 0; client < HUB_CLIENTS; client++) {
    if (clients[client].open) continue;
    clients[client] = (client_t){.open = true};
    return client;
  }
  return HUB_FULL;
}

void hub_close(int client) {
  clients[client].open = false;
  if (driver != client) return;
  driver = NOBODY;
  mailbox_command(0, 0);
}

static bool may_drive(int client) {
  if (driver != NOBODY && port_micros() - driven_at > SEAT_KEPT_US) driver = NOBODY;
  return driver == NOBODY || driver == client;
}

static bool drive(int client, float vel, float yaw) {
  if (!may_drive(client)) return false;
  driver = client;
  driven_at = port_micros();
  mailbox_command(vel, yaw);
  return true;
}

void hub_receive(int client, const char *text, size_t size) {
  client_t *self = &clients[client];
  const frame_t frame = frame_parse(text, size);
  switch (frame.kind) {
    case FRAME_JUNK: break;
    case FRAME_COMMAND: drive(client, frame.vel, frame.yaw); break;
    case FRAME_STOP: mailbox_request(REQUEST_STOP); break;
    case FRAME_START: mailbox_request(REQUEST_START); break;
    case FRAME_EXCITE:
    case FRAME_TEST:
      if (!drive(client, 0, 0)) break;
      mailbox_request(frame.kind == FRAME_EXCITE ? REQUEST_EXCITE : REQUEST_TEST);
      break;
    case FRAME_PING:
      self->ping = frame.ping;
      self->wants_pong = true;
      break;
    case FRAME_HELLO:
      self->wants_hello = true;
      self->logging = false; /* a serial port never says that its last user has left */
      break;
    case FRAME_LOG:
      if (!self->logging) self->next_sample = mailbox_published();
      self->logging = true;
      break;
  }
}

static void write_telemetry(json_t *json, int client, const sample_t *latest) {
  client_t *self = &clients[client];
  message_telemetry(json, latest);
  json_word(json, "seat", !may_drive(client) ? "taken" : driver == client ? "yours" : "free");
  if (self->wants_pong) json_signed(json, "pong", self->ping);
  self->wants_pong = false;
  self->told = latest->step;
}

static void write_hello(json_t *json, int client, const sample_t *latest) {
  json_raw(json, "hello", "{");
  message_hello(json, latest);
  json_word(json, "network", network.name);
  if (client == HUB_SERIAL) json_word(json, "password", network.password);
  json_put(json, "}");
  clients[client].wants_hello = false;
}

/* Samples that were overwritten or not measured are left out, which their step numbers show. */
static void write_samples(json_t *json, client_t *self, uint32_t published) {
  if (published - self->next_sample > MAILBOX_SAMPLES) {
    self->next_sample = published - MAILBOX_SAMPLES;
  }
  json_unsigned(json, "boot", boot);
  json_raw(json, "samples", "[");
  while (self->next_sample != published && json->end - json->at > SAMPLE_LIMIT) {
    sample_t sample;
    if (!mailbox_sample(self->next_sample++, &sample) || !sample.measured) continue;
    json_raw(json, NULL, "[");
    message_sample(json, &sample);
    json_put(json, "]");
  }
  json_put(json, "]");
}

size_t hub_poll(int client, char message[MESSAGE_LIMIT]) {
  client_t *self = &clients[client];
  const uint32_t published = mailbox_published(), step = published - 1;
  const bool telemetry_due = step - self->told >= TELEMETRY_STEPS;
  const bool samples_due = self->logging && published - self->next_sample >= BATCH;
  if (!telemetry_due && !samples_due && !self->wants_hello && !self->wants_pong) return 0;
  sample_t latest;
  if (published == 0 || !mailbox_sample(step, &latest)) return 0;

  json_t json = {message, message, message + MESSAGE_LIMIT};
  json_put(&json, "{");
  if (telemetry_due || self->wants_pong) {
    write_telemetry(&json, client, &latest);
  } else if (self->wants_hello) {
    write_hello(&json, client, &latest);
  } else {
    write_samples(&json, self, published);
  }
  json_put(&json, "}");
  return (size_t)(json.at - message);
}
