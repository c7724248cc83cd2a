"""The firmware as Xtensa machine code under qemu: the nearest thing to an ESP32 without one."""
