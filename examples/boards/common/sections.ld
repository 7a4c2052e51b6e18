/* QEMU loads each section at the address where it runs, so nothing is copied at reset. */
ENTRY(board_reset)

SECTIONS
{
    .text : {
        board_text_start = .;
        KEEP(*(.vectors))
        *(.text .text.*)
        board_text_end = .;
    } > CODE
    .note.gnu.build-id : {
        board_build_id_note = .;
        KEEP(*(.note.gnu.build-id))
    } > CODE
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > CODE
    .eh_frame : { KEEP(*(.eh_frame)) } > CODE
    .ARM.exidx : { *(.ARM.exidx .ARM.exidx.*) } > CODE

    .data : ALIGN(4096) { *(.data .data.* .sdata .sdata.* .got .got.*) } > RAM
    /* picolibc keeps errno here. All cores and tasks share the one copy. */
    .tdata : ALIGN(16) {
        board_tls = .;
        *(.tdata .tdata.*)
    } > RAM
    .tbss : { *(.tbss .tbss.*) } > RAM
    .bss (NOLOAD) : ALIGN(16) {
        board_bss_start = .;
        . += SIZEOF(.tbss); /* which takes no room of its own */
        *(.sbss .sbss.* .bss .bss.* COMMON)
        board_bss_end = .;
    } > RAM
    /* A stack of 16 KB for each core. */
    .stacks (NOLOAD) : ALIGN(16) {
        board_stacks = .;
        . += 2 * 16K;
    } > RAM
    __heap_start = .;
    __heap_end = ORIGIN(RAM) + LENGTH(RAM);
}
