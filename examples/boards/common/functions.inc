/* Assembly functions with a size and call-frame information, so that profiles can name them and
 * unwind through them. */
#ifndef __aarch64__ /* whose compiler writes .eh_frame */
    .cfi_sections .debug_frame
#endif

    .macro function name
    .global \name
    .type \name, %function
\name:
    .cfi_startproc
    .endm

    .macro end name
    .cfi_endproc
    .size \name, . - \name
    .endm
