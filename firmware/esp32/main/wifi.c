/* The access point. The robot is 192.168.4.1 on it. */
#include <string.h>

#include "esp_event.h"
#include "esp_netif.h"
#include "esp_wifi.h"
#include "tasks.h"

void access_point_start(const network_t *network) {
  ESP_ERROR_CHECK(esp_netif_init());
  ESP_ERROR_CHECK(esp_event_loop_create_default());
  esp_netif_create_default_wifi_ap();
  const wifi_init_config_t driver = WIFI_INIT_CONFIG_DEFAULT();
  ESP_ERROR_CHECK(esp_wifi_init(&driver));
  ESP_ERROR_CHECK(esp_wifi_set_storage(WIFI_STORAGE_RAM));

  /* A roomful of robots spreads itself over the three channels that do not overlap. */
  const uint8_t channel = 1 + 5 * (network->name[strlen(network->name) - 1] % 3);
  wifi_config_t config = {
      .ap = {.channel = channel, .authmode = WIFI_AUTH_WPA2_PSK, .max_connection = 8}};
  memcpy(config.ap.ssid, network->name, sizeof network->name);
  memcpy(config.ap.password, network->password, sizeof network->password);
  ESP_ERROR_CHECK(esp_wifi_set_mode(WIFI_MODE_AP));
  ESP_ERROR_CHECK(esp_wifi_set_config(WIFI_IF_AP, &config));
  ESP_ERROR_CHECK(esp_wifi_start());
  ESP_ERROR_CHECK(esp_wifi_set_ps(WIFI_PS_NONE));
}
