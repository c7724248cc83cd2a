/* The protocol on the USB serial port. */
#include "driver/uart.h"
#include "freertos/FreeRTOS.h"
#include "freertos/task.h"
#include "serial.h"
#include "tasks.h"

static void cable_task(void *unused) {
  (void)unused;
  static char incoming[128], outgoing[SERIAL_LINE_LIMIT];
  for (;;) {
    const int count = uart_read_bytes(UART_NUM_0, incoming, sizeof incoming, pdMS_TO_TICKS(4));
    lock_hub();
    if (count > 0) serial_receive(incoming, (size_t)count);
    const size_t size = serial_poll(outgoing);
    unlock_hub();
    if (size > 0) uart_write_bytes(UART_NUM_0, outgoing, size);
  }
}

void cable_start(void) {
  const uart_config_t config = {
      .baud_rate = SERIAL_BAUD,
      .data_bits = UART_DATA_8_BITS,
      .stop_bits = UART_STOP_BITS_1,
      .source_clk = UART_SCLK_DEFAULT,
  };
  ESP_ERROR_CHECK(uart_driver_install(UART_NUM_0, 1024, 2 * SERIAL_LINE_LIMIT, 0, NULL, 0));
  ESP_ERROR_CHECK(uart_param_config(UART_NUM_0, &config));
  xTaskCreatePinnedToCore(cable_task, "cable", 4096, NULL, SENDER_PRIORITY, NULL, NETWORK_CORE);
}
