/* QEMU loads every section where it runs, so nothing has to be copied or cleared. */
MEMORY { BOOT (rx) : ORIGIN = 0, LENGTH = 4M   RAM (rwx) : ORIGIN = 0x21000000, LENGTH = 16M }
ENTRY(reset)
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) } > BOOT
    .ARM.exidx : { *(.ARM.exidx*) } > BOOT
    .rodata : { *(.rodata*) } > RAM
    .data : { *(.data*) } > RAM
    .bss : { *(.bss*) *(COMMON) . = ALIGN(8); end = .; } > RAM
    stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
