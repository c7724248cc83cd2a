idf_component_register(
  SRC_DIRS . core
  PRIV_INCLUDE_DIRS . core
  PRIV_REQUIRES
    bootloader_support
    esp_driver_gpio
    esp_driver_gptimer
    esp_driver_i2c
    esp_driver_ledc
    esp_driver_pcnt
    esp_driver_uart
    esp_event
    esp_http_server
    esp_netif
    esp_timer
    esp_wifi
    lwip
    nvs_flash
)
# Without fused multiply-add, the chip computes what the twin and the tests compute.
target_compile_options(${COMPONENT_LIB} PRIVATE -ffp-contract=off)
