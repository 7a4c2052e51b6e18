__bareperf_code_start = ADDR(.text);
__bareperf_code_end = ADDR(.text) + SIZEOF(.text);
__bareperf_stack_start = ORIGIN(RAM);
__bareperf_stack_end = _estack;
SECTIONS
{
    .note.gnu.build-id : {
        __bareperf_note_start = .;
        KEEP(*(.note.gnu.build-id))
        __bareperf_note_end = .;
    } > FLASH
}
