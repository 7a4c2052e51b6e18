/* Reset and exceptions for the Cortex-A53. Everything runs at EL1. */
#include "functions.inc"

#define INTEGERS 528 /* where x0 is in a struct board_frame */
#define FRAME_SIZE 800

    .section .vectors, "ax"
    .balign 2048
vectors:
    .irp target, fault, fault, fault, fault, fault, board_interrupt_entry, fault, fault
    .balign 128
    b \target
    .endr

    .text
/* PSCI starts the second core here too, with its entry function in x0. */
function board_reset
    .cfi_undefined x30
    mov x19, x0
    mrs x20, mpidr_el1
    and x20, x20, #0xff
    ldr x0, =__bareperf_stack_end
    sub x0, x0, x20, lsl #14
    mov sp, x0
    mov x29, #0
    ldr x0, =board_tls - 16
    msr tpidr_el0, x0
    ldr x0, =vectors
    msr vbar_el1, x0
    mov x0, #(3 << 20) /* floating point */
    msr cpacr_el1, x0
    mov x0, #0xff00 /* attribute 0 is a device, attribute 1 cached memory */
    msr mair_el1, x0
    ldr x0, =0x803520 /* 32-bit addresses, 4 KB granules, TTBR0 alone */
    msr tcr_el1, x0
    ldr x0, =translation_table
    msr ttbr0_el1, x0
    isb
    mrs x0, sctlr_el1 /* the MMU and both caches */
    mov x1, #0x1005
    orr x0, x0, x1
    msr sctlr_el1, x0
    isb
    cbnz x20, 1f
    bl board_start
1:  bl board_init
    blr x19
2:  wfi
    b 2b
end board_reset

function board_task_start
    .cfi_undefined x30
    blr x0
    brk #0
end board_task_start

    .macro each_pair operation, kind, size, base, low, high, rest:vararg
    \operation \kind\low, \kind\high, [sp, #\base + \size * \low]
    .ifnb \rest
    each_pair \operation, \kind, \size, \base, \rest
    .endif
    .endm

    .macro each_register operation
    each_pair \operation, q, 16, 0, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    each_pair \operation, q, 16, 0, 16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    add sp, sp, #INTEGERS /* further than a pair's offset reaches */
    each_pair \operation, x, 8, 0, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    each_pair \operation, x, 8, 0, 16,17,18,19,20,21,22,23,24,25,26,27,28,29
    .endm

/* Pushes a struct board_frame on the interrupted stack, and resumes the one that
 * board_interrupt() returns. The frame holds both a pc and a live x30, hence the return column. */
function board_interrupt_entry
    .cfi_signal_frame
    .cfi_return_column 32
    sub sp, sp, #FRAME_SIZE
    each_register stp
    mrs x0, elr_el1
    mrs x1, spsr_el1
    stp x30, x0, [sp, #240]
    str x1, [sp, #256]
    mrs x0, fpsr
    mrs x1, fpcr
    stp x0, x1, [sp, #-16]
    sub sp, sp, #INTEGERS
    .cfi_def_cfa_offset FRAME_SIZE
    .cfi_offset 32, -24
    .cfi_offset x30, -32
    .cfi_offset x29, -40
    mov x29, #0 /* a walk by frame pointers ends here */
    mov x0, sp
    bl board_interrupt
    mov sp, x0
    add x2, sp, #INTEGERS
    ldp x0, x1, [x2, #-16]
    msr fpsr, x0
    msr fpcr, x1
    ldp x30, x0, [x2, #240]
    ldr x1, [x2, #256]
    msr elr_el1, x0
    msr spsr_el1, x1
    each_register ldp
    add sp, sp, #FRAME_SIZE - INTEGERS
    eret
end board_interrupt_entry

fault:
    ldr x0, =__heap_end
    mov sp, x0
    mrs x0, esr_el1
    mrs x1, elr_el1
    bl board_fault

function board_semihost
    hlt #0xf000
    ret
end board_semihost

function board_psci_cpu_on
    mov x3, x1
    mov x1, x0
    ldr x2, =board_reset
    ldr x0, =0xc4000003
    hvc #0
    ret
end board_psci_cpu_on

/* Maps the first gigabyte as devices and the second as memory. All else faults. */
    .section .rodata.translation_table, "a"
    .balign 4096
translation_table:
    .quad 0x0060000000000401, 0x0000000040000705, 0, 0
