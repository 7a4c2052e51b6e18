/*
 * meter_entry takes a handler's place in the vector table, and jumps to it with the stack and lr
 * as they were. It leaves an interrupt of the same priority pending, so meter_exit runs straight
 * after the handler's last instruction.
 */
#include "meter.h"

#define NVIC_ISPR 0xE000E200

    .syntax unified
    .thumb
    .text

.macro handler name
    .global \name
    .type \name, %function
\name:
.endm

handler meter_entry
    mov r0, sp
    sub r1, r0, #METER_PAINTED_BYTES
    ldr r2, =METER_PAINT
    mov r3, r2
1:  strd r2, r3, [r0, #-8]!
    cmp r0, r1
    bne 1b
    ldr r0, =NVIC_ISPR
    movs r1, #1 << METER_EXIT_IRQ
    str r1, [r0]
    ldr r3, =meter_handler
    ldr r3, [r3]
    ldr r1, =meter_entered_at
    ldr r0, =METER_CLOCK_ADDRESS
    ldr r0, [r0]
    str r0, [r1]
    bx r3

handler meter_exit
    ldr r0, =METER_CLOCK_ADDRESS
    ldr r0, [r0]
    ldr r1, =meter_entered_at
    ldr r1, [r1]
    subs r0, r1
    sub r1, sp, #METER_PAINTED_BYTES + 4
    ldr r2, =METER_PAINT
1:  ldr r3, [r1, #4]!
    cmp r3, r2
    beq 1b
    sub r1, sp, r1
    b meter_note_run
    .ltorg

handler meter_known_handler
    push {r0-r3}
    .rept METER_KNOWN_LENGTH - 3
    nop
    .endr
    pop {r0-r3}
    bx lr
