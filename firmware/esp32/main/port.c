/* port.h on ESP-IDF. Each peripheral is set up on first use, so its interrupt lands on core 1. */
#include "port.h"

#include "driver/gpio.h"
#include "driver/i2c_master.h"
#include "driver/ledc.h"
#include "driver/pulse_cnt.h"
#include "esp_random.h"
#include "esp_timer.h"
#include "nvs.h"
#include "robot.h"

#define BUS_TIMEOUT_MS 3 /* the longest transfer takes 1.1 ms, and this may round down by 1 */
#define PWM_HERTZ 20000  /* above hearing, and within an L298N's reach */
#define COUNTER_LIMIT 30000
#define STORE "upright"

uint32_t port_micros(void) { return (uint32_t)esp_timer_get_time(); }

uint32_t port_random(void) { return esp_random(); }

static i2c_master_bus_handle_t bus(void) {
  static i2c_master_bus_handle_t handle;
  if (handle) return handle;
  const i2c_master_bus_config_t config = {
      .i2c_port = I2C_NUM_0,
      .sda_io_num = ROBOT.sda,
      .scl_io_num = ROBOT.scl,
      .clk_source = I2C_CLK_SRC_DEFAULT,
      .glitch_ignore_cnt = 7,
      .flags.enable_internal_pullup = true,
  };
  ESP_ERROR_CHECK(i2c_new_master_bus(&config, &handle));
  return handle;
}

bool port_transfer(uint8_t address, uint32_t hertz, const uint8_t *out, size_t out_size,
                   uint8_t *in, size_t in_size) {
  static i2c_master_dev_handle_t devices[128];
  i2c_master_dev_handle_t *device = &devices[address];
  if (!*device) {
    const i2c_device_config_t config = {
        .dev_addr_length = I2C_ADDR_BIT_LEN_7, .device_address = address, .scl_speed_hz = hertz};
    ESP_ERROR_CHECK(i2c_master_bus_add_device(bus(), &config, device));
  }
  if (in_size == 0) return i2c_master_transmit(*device, out, out_size, BUS_TIMEOUT_MS) == ESP_OK;
  return i2c_master_transmit_receive(*device, out, out_size, in, in_size, BUS_TIMEOUT_MS) == ESP_OK;
}

void port_reset_bus(void) { i2c_master_bus_reset(bus()); }

static void set_up_pin(int pin, gpio_mode_t mode) {
  static uint64_t done;
  const gpio_config_t config = {
      .pin_bit_mask = 1ULL << pin,
      .mode = mode,
      .pull_up_en = mode == GPIO_MODE_INPUT && GPIO_IS_VALID_OUTPUT_GPIO(pin),
  };
  if (!(done & config.pin_bit_mask)) ESP_ERROR_CHECK(gpio_config(&config));
  done |= config.pin_bit_mask;
}

void port_write_pin(int pin, bool high) {
  gpio_set_level(pin, high); /* first, since a restart leaves the old level in the register */
  set_up_pin(pin, GPIO_MODE_OUTPUT);
}

bool port_read_pin(int pin) {
  set_up_pin(pin, GPIO_MODE_INPUT);
  return gpio_get_level(pin);
}

static ledc_channel_t pwm_channel(int pin) {
  static int pins[LEDC_CHANNEL_MAX], used;
  for (int channel = 0; channel < used; channel++) {
    if (pins[channel] == pin) return channel;
  }
  const ledc_timer_config_t timer = {
      .speed_mode = LEDC_HIGH_SPEED_MODE,
      .duty_resolution = LEDC_TIMER_10_BIT,
      .freq_hz = PWM_HERTZ,
  };
  _Static_assert(1 << LEDC_TIMER_10_BIT == PORT_PWM_FULL, "the core's range is the timer's");
  if (used == 0) ESP_ERROR_CHECK(ledc_timer_config(&timer));
  const ledc_channel_config_t config = {
      .gpio_num = pin, .speed_mode = LEDC_HIGH_SPEED_MODE, .channel = used};
  ESP_ERROR_CHECK(ledc_channel_config(&config));
  pins[used] = pin;
  return used++;
}

void port_write_pwm(int pin, uint32_t high_time) {
  const ledc_channel_t channel = pwm_channel(pin);
  ledc_set_duty(LEDC_HIGH_SPEED_MODE, channel, high_time);
  ledc_update_duty(LEDC_HIGH_SPEED_MODE, channel);
}

/* Count both edges of one pin, up or down as the other pin's level says. */
static void count_edges(pcnt_unit_handle_t unit, int edge_pin, int level_pin,
                        pcnt_channel_edge_action_t rising, pcnt_channel_edge_action_t falling) {
  const pcnt_chan_config_t config = {.edge_gpio_num = edge_pin, .level_gpio_num = level_pin};
  pcnt_channel_handle_t channel;
  ESP_ERROR_CHECK(pcnt_new_channel(unit, &config, &channel));
  ESP_ERROR_CHECK(pcnt_channel_set_edge_action(channel, rising, falling));
  ESP_ERROR_CHECK(pcnt_channel_set_level_action(channel, PCNT_CHANNEL_LEVEL_ACTION_KEEP,
                                                PCNT_CHANNEL_LEVEL_ACTION_INVERSE));
}

static pcnt_unit_handle_t new_counter(int pin_a, int pin_b) {
  const pcnt_unit_config_t config = {
      .low_limit = -COUNTER_LIMIT, .high_limit = COUNTER_LIMIT, .flags.accum_count = true};
  const pcnt_glitch_filter_config_t filter = {.max_glitch_ns = 1000};
  pcnt_unit_handle_t unit;
  ESP_ERROR_CHECK(pcnt_new_unit(&config, &unit));
  ESP_ERROR_CHECK(pcnt_unit_set_glitch_filter(unit, &filter));
  const pcnt_channel_edge_action_t up = PCNT_CHANNEL_EDGE_ACTION_INCREASE;
  const pcnt_channel_edge_action_t down = PCNT_CHANNEL_EDGE_ACTION_DECREASE;
  count_edges(unit, pin_a, pin_b, down, up);
  count_edges(unit, pin_b, pin_a, up, down);
  /* The driver carries the 16-bit count over only at limits that it watches. */
  ESP_ERROR_CHECK(pcnt_unit_add_watch_point(unit, -COUNTER_LIMIT));
  ESP_ERROR_CHECK(pcnt_unit_add_watch_point(unit, COUNTER_LIMIT));
  ESP_ERROR_CHECK(pcnt_unit_enable(unit));
  ESP_ERROR_CHECK(pcnt_unit_clear_count(unit));
  ESP_ERROR_CHECK(pcnt_unit_start(unit));
  return unit;
}

int32_t port_read_encoder(int pin_a, int pin_b) {
  static pcnt_unit_handle_t units[GPIO_NUM_MAX];
  if (!units[pin_a]) units[pin_a] = new_counter(pin_a, pin_b);
  int count = 0;
  pcnt_unit_get_count(units[pin_a], &count);
  return count;
}

bool port_load(void *data, size_t size) {
  nvs_handle_t store;
  if (nvs_open(STORE, NVS_READONLY, &store) != ESP_OK) return false;
  size_t found = size;
  const bool loaded = nvs_get_blob(store, STORE, data, &found) == ESP_OK && found == size;
  nvs_close(store);
  return loaded;
}

void port_store(const void *data, size_t size) {
  nvs_handle_t store;
  if (nvs_open(STORE, NVS_READWRITE, &store) != ESP_OK) return;
  if (nvs_set_blob(store, STORE, data, size) == ESP_OK) nvs_commit(store);
  nvs_close(store);
}
