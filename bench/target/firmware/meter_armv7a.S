/* Measures bareperf_timer_interrupt(), whose calls the link leads through here. The way from the
 * vector to there is the board's own. */
#include "meter.h"

    .syntax unified
    .arm
    .text

    .global __wrap_bareperf_timer_interrupt
    .type __wrap_bareperf_timer_interrupt, %function
__wrap_bareperf_timer_interrupt:
    ldr r2, =__real_bareperf_timer_interrupt
measure: /* calls r2, with r0 and r1 as they are */
    push {r4-r8, lr}
    ldr r6, =METER_PAINT
    mov r7, sp
    sub r8, sp, #METER_PAINTED_BYTES
1:  str r6, [r7, #-4]!
    cmp r7, r8
    bne 1b
    mrrc p15, 1, r4, r5, c14
    blx r2
    mrrc p15, 1, r0, r1, c14
    sub r0, r4
    sub r7, #4
2:  ldr r1, [r7, #4]!
    cmp r1, r6
    beq 2b
    sub r1, sp, r7
    pop {r4-r8, lr}
    b meter_note_run

    .global meter_attach
    .type meter_attach, %function
meter_attach:
    push {r4, lr}
    mov r4, #METER_KNOWN_RUNS
1:  adr r2, known_routine
    bl measure
    subs r4, #1
    bne 1b
    pop {r4, pc}
    .ltorg

known_routine:
    push {r0-r3}
    .rept METER_KNOWN_LENGTH - 3
    nop
    .endr
    pop {r0-r3}
    bx lr
