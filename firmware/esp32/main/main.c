/* Boot, and the control task on core 1. */
#include <stdatomic.h>

#include "bootloader_random.h"
#include "control.h"
#include "driver/gptimer.h"
#include "esp_attr.h"
#include "esp_system.h"
#include "esp_task_wdt.h"
#include "freertos/FreeRTOS.h"
#include "freertos/semphr.h"
#include "freertos/task.h"
#include "hub.h"
#include "nvs_flash.h"
#include "robot.h"
#include "tasks.h"

#define WATCHDOG_MS 100
#define CONTROL_STACK 16384
#define CONTROL_PRIORITY (configMAX_PRIORITIES - 2)

static SemaphoreHandle_t hub_lock;
static atomic_bool motors_zeroed, network_ready;

void lock_hub(void) { xSemaphoreTake(hub_lock, portMAX_DELAY); }

void unlock_hub(void) { xSemaphoreGive(hub_lock); }

static bool IRAM_ATTR on_period(gptimer_handle_t timer, const gptimer_alarm_event_data_t *event,
                                void *task) {
  (void)timer;
  (void)event;
  BaseType_t woken = pdFALSE;
  vTaskNotifyGiveFromISR(task, &woken);
  return woken == pdTRUE;
}

/* FreeRTOS counts its ticks on core 0. This timer interrupts the core that starts it. */
static void start_period_timer(void) {
  const gptimer_config_t config = {
      .clk_src = GPTIMER_CLK_SRC_DEFAULT, .direction = GPTIMER_COUNT_UP, .resolution_hz = 1000000};
  const gptimer_alarm_config_t alarm = {.alarm_count = PERIOD_US, .flags.auto_reload_on_alarm = 1};
  const gptimer_event_callbacks_t callbacks = {.on_alarm = on_period};
  gptimer_handle_t timer;
  ESP_ERROR_CHECK(gptimer_new_timer(&config, &timer));
  ESP_ERROR_CHECK(gptimer_register_event_callbacks(timer, &callbacks, xTaskGetCurrentTaskHandle()));
  ESP_ERROR_CHECK(gptimer_set_alarm_action(timer, &alarm));
  ESP_ERROR_CHECK(gptimer_enable(timer));
  ESP_ERROR_CHECK(gptimer_start(timer));
}

static void start_watchdog(void) {
  const esp_task_wdt_config_t config = {.timeout_ms = WATCHDOG_MS, .trigger_panic = true};
  ESP_ERROR_CHECK(esp_task_wdt_reconfigure(&config));
  ESP_ERROR_CHECK(esp_task_wdt_add(NULL));
}

static void control_task(void *unused) {
  (void)unused;
  /* Starting the network writes to flash, which parks this core, so control waits for it. */
  do {
    control_idle();
    motors_zeroed = true;
    vTaskDelay(pdMS_TO_TICKS(5));
  } while (!network_ready);

  const esp_reset_reason_t reset = esp_reset_reason();
  control_init(reset == ESP_RST_TASK_WDT || reset == ESP_RST_INT_WDT || reset == ESP_RST_PANIC);
  start_watchdog();
  start_period_timer();
  for (;;) {
    ulTaskNotifyTake(pdTRUE, portMAX_DELAY); /* periods that were missed are not made up */
    control_step();
    esp_task_wdt_reset();
  }
}

static network_t own_network(void) {
  if (nvs_flash_init() != ESP_OK) { /* other firmware has left something else there */
    ESP_ERROR_CHECK(nvs_flash_erase());
    ESP_ERROR_CHECK(nvs_flash_init());
  }
  bootloader_random_enable(); /* until the radio is on, there is no other source of entropy */
  const network_t network = access_network();
  hub_init(&network);
  bootloader_random_disable();
  return network;
}

void app_main(void) {
  xTaskCreatePinnedToCore(control_task, "control", CONTROL_STACK, NULL, CONTROL_PRIORITY, NULL,
                          CONTROL_CORE);
  while (!motors_zeroed) vTaskDelay(1);

  hub_lock = xSemaphoreCreateMutex();
  const network_t network = own_network();
  access_point_start(&network);
  web_start();
  cable_start();
  network_ready = true;

  vTaskPrioritySet(NULL, SENDER_PRIORITY);
  for (;;) {
    vTaskDelay(pdMS_TO_TICKS(10));
    web_flush();
  }
}
