/* Reset and exceptions for the Cortex-A7. All C code runs in supervisor mode. */
#include "functions.inc"

#define SUPERVISOR 0x13
#define SECTION_DEVICE 0x00c16 /* read-write, never executed */
#define SECTION_MEMORY 0x11c0e /* read-write, cached, shared */

    .syntax unified
    .arch_extension virt
    .arm

    .section .vectors, "ax"
    .balign 32
vectors:
    b board_reset
    .rept 5
    b fault
    .endr
    b board_interrupt_entry
    b fault

    .text
/* PSCI starts the second core here too, with its entry function in r0. */
function board_reset
    .cfi_undefined lr
    mov r4, r0
    mrc p15, 0, r5, c0, c0, 5 /* MPIDR */
    and r5, r5, #0xff
    ldr r0, =__bareperf_stack_end
    sub sp, r0, r5, lsl #14
    mov fp, #0
    mov r7, #0
    ldr r0, =vectors
    mcr p15, 0, r0, c12, c0, 0 /* VBAR */
    ldr r0, =translation_table
    mcr p15, 0, r0, c2, c0, 0 /* TTBR0 */
    mov r0, #1
    mcr p15, 0, r0, c3, c0, 0 /* DACR */
    isb
    mrc p15, 0, r0, c1, c0, 0 /* SCTLR: the MMU and both caches */
    movw r1, #0x1005
    orr r0, r0, r1
    mcr p15, 0, r0, c1, c0, 0
    isb
    cmp r5, #0
    bne 1f
    bl board_start
1:  bl board_init
    blx r4
2:  wfi
    b 2b
end board_reset

function board_task_start
    .cfi_undefined lr
    blx r0
    udf #0
end board_task_start

/* Pushes a struct board_frame on the interrupted stack, and resumes the one that
 * board_interrupt() returns. The frame holds both a pc and a live lr, hence the return column. */
function board_interrupt_entry
    .cfi_signal_frame
    .cfi_return_column 15
    sub lr, lr, #4
    srsdb sp!, #SUPERVISOR
    cps #SUPERVISOR
    push {r0-r12, lr}
    .cfi_def_cfa_offset 64
    .cfi_offset 15, -8
    .cfi_offset lr, -12
    .cfi_offset r11, -20
    .cfi_offset r7, -36
    mov fp, #0 /* a walk by frame pointers ends here */
    mov r0, sp
    tst r0, #4 /* one call for each alignment keeps the frame at a known distance from sp */
    bne 1f
    bl board_interrupt
    b 2f
1:  sub sp, sp, #4
    .cfi_adjust_cfa_offset 4
    bl board_interrupt
2:  mov sp, r0
    clrex
    pop {r0-r12, lr}
    rfeia sp!
end board_interrupt_entry

fault:
    mrs r0, cpsr
    mov r1, lr
    ldr sp, =__heap_end
    bl board_fault

function board_semihost
    svc #0x123456
    bx lr
end board_semihost

function board_psci_cpu_on
    mov r3, r1
    mov r1, r0
    ldr r2, =board_reset
    ldr r0, =0x84000003
    hvc #0
    bx lr
end board_psci_cpu_on

/* Maps the devices and the image to themselves, a megabyte for each entry. All else faults. */
    .macro map first, count, attributes
    .org translation_table + 4 * \first
    .set megabyte, \first
    .rept \count
    .word megabyte << 20 | \attributes
    .set megabyte, megabyte + 1
    .endr
    .endm

    .section .rodata.translation_table, "a"
    .balign 0x4000
translation_table:
    map 0x080, 17, SECTION_DEVICE
    map 0x401, 5, SECTION_MEMORY
    .org translation_table + 0x4000
