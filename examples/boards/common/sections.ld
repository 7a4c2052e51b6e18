/* QEMU loads each section at the address where it runs, so nothing is copied at reset. */
ENTRY(board_reset)

SECTIONS
{
    .text : {
        KEEP(*(.vector_table))
        __bareperf_code_start = .;
        KEEP(*(.vectors))
        *(.text .text.*)
        __bareperf_code_end = .;
    } > CODE
    .note.gnu.build-id : {
        __bareperf_note_start = .;
        KEEP(*(.note.gnu.build-id))
        __bareperf_note_end = .;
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
    /* A stack of 16 KB for each core, the first core's on top. */
    .stacks (NOLOAD) : ALIGN(16) {
        __bareperf_stack_start = .;
        . += 2 * 16K;
        __bareperf_stack_end = .;
    } > RAM
    __heap_start = .;
    __heap_end = ORIGIN(RAM) + LENGTH(RAM);
}
