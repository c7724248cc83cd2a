/* An Xtensa instruction reaches only literals that lie before it. */
ENTRY(_start)
SECTIONS {
  .text 0x400000 : { *(*.literal .literal*) *(.text*) *(.rodata*) }
  .data 0x800000 : { *(.data*) }
  .bss : { *(.bss* COMMON) }
}
