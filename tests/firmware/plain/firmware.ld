MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 64K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 16K
}
ENTRY(Reset_Handler)
_estack = ORIGIN(RAM) + LENGTH(RAM);

SECTIONS
{
    .isr_vector : { LONG(_estack) KEEP(*(.isr_vector)) } > FLASH
    .text : { *(.text .text.*) } > FLASH
    .rodata : { *(.rodata .rodata.*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    .data : ALIGN(4) { _sdata = .; *(.data .data.* .ramfunc) _edata = .; } > RAM AT> FLASH
    _sidata = LOADADDR(.data);
    .bss : ALIGN(4) { _sbss = .; *(.bss .bss.* COMMON) _ebss = .; } > RAM
}
