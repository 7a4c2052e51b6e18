/* Reset, faults and the task switch for every Cortex-M, in ARMv6-M's instructions.
 * main() and the handlers use the main stack, tasks the process stack. */
#include "functions.inc"

    .syntax unified
    .thumb

    .section .vector_table, "a"
    .global board_vectors
board_vectors:
    .word __bareperf_stack_end, board_reset
    .rept 14
    .word board_fault_entry
    .endr

    .text
function board_reset
    .cfi_undefined lr
#ifdef __ARM_FP
    ldr r0, =0xe000ed88 /* CPACR */
    ldr r1, =0xf << 20
    str r1, [r0]
    dsb
    isb
#endif
    bl board_start
end board_reset

function board_task_start
    .cfi_undefined lr
    blx r0
    udf #0
end board_task_start

/* PendSV. Interrupts stay masked, since the main stack's context is written below its pointer. */
function board_switch_entry
    cpsid i
    .cfi_undefined lr
    mov r3, lr
    mrs r0, psp
    lsls r1, r3, #29 /* EXC_RETURN bit 2: the process stack */
    bmi 1f
    mov r0, sp
1:
#ifdef __ARM_FP
    tst r3, #0x10
    it eq
    vstmdbeq r0!, {s16-s31}
#endif
    subs r0, #36
    mov r2, r0
    stmia r2!, {r3-r7}
    mov r4, r8
    mov r5, r9
    mov r6, r10
    mov r7, r11
    stmia r2!, {r4-r7}
    lsls r1, r3, #29
    bmi 2f
    lsrs r1, r0, #3
    lsls r1, r1, #3
    mov sp, r1
2:  ldr r1, =board_choose_context
    ldr r1, [r1]
    blx r1
    mov r2, r0
    adds r0, #20
    ldmia r0!, {r4-r7}
    mov r8, r4
    mov r9, r5
    mov r10, r6
    mov r11, r7
    ldmia r2!, {r3-r7}
#ifdef __ARM_FP
    tst r3, #0x10
    it eq
    vldmiaeq r0!, {s16-s31}
#endif
    msr psp, r0
    lsls r1, r3, #29
    bmi 3f
    mov sp, r0
3:  mov lr, r3
    .cfi_same_value lr
    cpsie i
    bx lr
end board_switch_entry

function board_fault_entry
    mov r0, lr
    mrs r1, psp
    lsls r0, r0, #29
    bmi 1f
    mov r1, sp
1:  ldr r1, [r1, #24]
    mrs r0, ipsr
    bl board_fault
end board_fault_entry

function board_semihost
    bkpt #0xab
    bx lr
end board_semihost
