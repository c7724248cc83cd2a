/* The page and the WebSocket. All but `web_start` and `web_flush` runs in the server's one task. */
#include <stdatomic.h>

#include "esp_http_server.h"
#include "hub.h"
#include "lwip/sockets.h"
#include "tasks.h"

#define HANG_UP_SIZE 4096 /* a frame longer than this is not worth reading to its end */
#define FLUSH_PATIENCE 100

extern const unsigned char PAGE_GZIP[];
extern const unsigned PAGE_GZIP_SIZE;

static httpd_handle_t server;
static struct {
  bool open;
  int socket;
} clients[HUB_CLIENTS];
static atomic_bool flush_queued;

static int client_on(int socket) {
  for (int client = 0; client < HUB_CLIENTS; client++) {
    if (clients[client].open && clients[client].socket == socket) return client;
  }
  return HUB_FULL;
}

static esp_err_t send_page(httpd_req_t *request) {
  httpd_resp_set_type(request, "text/html; charset=utf-8");
  httpd_resp_set_hdr(request, "Content-Encoding", "gzip");
  httpd_resp_set_hdr(request, "X-Frame-Options", "DENY");
  return httpd_resp_send(request, (const char *)PAGE_GZIP, (ssize_t)PAGE_GZIP_SIZE);
}

static bool is_allowed(httpd_req_t *request) {
  char host[64], origin[80];
  if (httpd_req_get_hdr_value_str(request, "Host", host, sizeof host) != ESP_OK) return false;
  const esp_err_t found = httpd_req_get_hdr_value_str(request, "Origin", origin, sizeof origin);
  if (found == ESP_ERR_NOT_FOUND) return access_allowed(host, NULL);
  return found == ESP_OK && access_allowed(host, origin);
}

static esp_err_t admit(httpd_req_t *request) {
  if (!is_allowed(request)) {
    httpd_resp_send_err(request, HTTPD_403_FORBIDDEN, NULL);
    return ESP_FAIL;
  }
  lock_hub();
  const int client = hub_open();
  unlock_hub();
  if (client == HUB_FULL) return ESP_FAIL;
  clients[client].open = true;
  clients[client].socket = httpd_req_to_sockfd(request);
  return ESP_OK;
}

static esp_err_t receive_frame(httpd_req_t *request) {
  static uint8_t payload[HANG_UP_SIZE];
  const int client = client_on(httpd_req_to_sockfd(request));
  if (client == HUB_FULL) return ESP_FAIL;         /* a plain GET, with no upgrade */
  if (request->method == HTTP_GET) return ESP_OK; /* the handshake, up to ESP-IDF 5.5.4 */

  /* In one call: asking for the length first would misread an empty frame. */
  httpd_ws_frame_t frame = {.payload = payload};
  if (httpd_ws_recv_frame(request, &frame, sizeof payload) != ESP_OK) return ESP_FAIL;
  if (frame.type == HTTPD_WS_TYPE_TEXT && frame.final) {
    lock_hub();
    hub_receive(client, (const char *)payload, frame.len);
    unlock_hub();
  }
  return ESP_OK;
}

/* lwIP calls a socket writable when over half its buffer is free, which holds any message. */
static bool has_room(int socket) {
  fd_set sockets;
  FD_ZERO(&sockets);
  FD_SET(socket, &sockets);
  struct timeval now = {0, 0};
  return select(socket + 1, NULL, &sockets, NULL, &now) > 0;
}

static void send_due(void *unused) {
  (void)unused;
  static char message[MESSAGE_LIMIT];
  flush_queued = false;
  for (int client = 0; client < HUB_CLIENTS; client++) {
    const int socket = clients[client].socket;
    for (int sent = 0; clients[client].open && sent < 3 && has_room(socket); sent++) {
      lock_hub();
      const size_t size = hub_poll(client, message);
      unlock_hub();
      if (size == 0) break;
      httpd_ws_frame_t frame = {
          .type = HTTPD_WS_TYPE_TEXT, .payload = (uint8_t *)message, .len = size};
      if (httpd_ws_send_frame_async(server, socket, &frame) == ESP_OK) continue;
      shutdown(socket, SHUT_RDWR); /* the server's next read fails, and it closes the session */
      break;
    }
  }
}

void web_flush(void) {
  static int waited; /* the server's queue is a UDP socket, which may drop a request */
  if (flush_queued && ++waited < FLUSH_PATIENCE) return;
  waited = 0;
  flush_queued = true;
  httpd_queue_work(server, send_due, NULL);
}

static esp_err_t on_open(httpd_handle_t handle, int socket) {
  (void)handle;
  const int on = 1;
  return setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 ? ESP_OK : ESP_FAIL;
}

static void on_close(httpd_handle_t handle, int socket) {
  (void)handle;
  const int client = client_on(socket);
  if (client != HUB_FULL) {
    clients[client].open = false;
    lock_hub();
    hub_close(client);
    unlock_hub();
  }
  close(socket);
}

void web_start(void) {
  httpd_config_t config = HTTPD_DEFAULT_CONFIG();
  config.core_id = NETWORK_CORE;
  config.stack_size = 6144;
  config.max_open_sockets = HUB_CLIENTS; /* one more than there are WebSockets, for the page */
  config.lru_purge_enable = true;
  config.recv_wait_timeout = config.send_wait_timeout = 1; /* s; all others wait meanwhile */
  config.keep_alive_enable = true; /* the access point takes 300 s to miss a phone */
  config.open_fn = on_open;
  config.close_fn = on_close;
  ESP_ERROR_CHECK(httpd_start(&server, &config));

  const httpd_uri_t page = {.uri = "/", .method = HTTP_GET, .handler = send_page};
  const httpd_uri_t websocket = {
      .uri = "/ws",
      .method = HTTP_GET,
      .handler = receive_frame,
      .is_websocket = true,
      .ws_pre_handshake_cb = admit,
  };
  ESP_ERROR_CHECK(httpd_register_uri_handler(server, &page));
  ESP_ERROR_CHECK(httpd_register_uri_handler(server, &websocket));
}
