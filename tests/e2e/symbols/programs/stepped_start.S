/*
 * The entry point of stepped.c, and its signal, in Linux system calls. The nops let a debugger,
 * which steps over the instruction after a system call, see every return.
 */
#define SIGALRM 14
#define SA_SIGINFO_AND_RESTORER 0x04000004

    .macro function name
    .global \name
    .type \name, %function
\name:
    .endm

    .text
#if defined(__arm__)
    .syntax unified
    .thumb
    .macro system number
    movs r7, #\number
    svc 0
    nop
    nop
    .endm

function _start
    bl main
    system 1
    .size _start, . - _start

function raise_signal
    push {r7, lr}
    movs r0, #SIGALRM
    ldr r1, =action
    movs r2, #0
    movs r3, #8
    system 174
    system 20
    movs r1, #SIGALRM
    system 37
    pop {r7, pc}
    .size raise_signal, . - raise_signal

function signal_return
    system 173
    .size signal_return, . - signal_return

    .data
    .balign 4
action:
    .word on_signal, SA_SIGINFO_AND_RESTORER, signal_return, 0, 0

#elif defined(__aarch64__)
    .macro system number
    mov x8, #\number
    svc 0
    nop
    nop
    .endm

function _start
    bl main
    system 93
    .size _start, . - _start

function raise_signal
    mov x0, #SIGALRM
    ldr x1, =action
    mov x2, #0
    mov x3, #8
    system 134
    system 172
    mov x1, #SIGALRM
    system 129
    ret
    .size raise_signal, . - raise_signal

function signal_return
    system 139
    .size signal_return, . - signal_return

    .data
    .balign 8
action:
    .xword on_signal, SA_SIGINFO_AND_RESTORER, signal_return, 0

#else /* RISC-V has no SA_RESTORER, so the handler swaps the return address itself. */
    .option norelax
    .macro system number
    li a7, \number
    ecall
    nop
    nop
    .endm

function _start
    la gp, __global_pointer$
    call main
    system 93
    .size _start, . - _start

function raise_signal
    li a0, SIGALRM
    la a1, action
    li a2, 0
    li a3, 8
    system 134
    system 172
    li a1, SIGALRM
    system 129
    ret
    .size raise_signal, . - raise_signal

function enter_handler
    la ra, signal_return
    j on_signal
    .size enter_handler, . - enter_handler

function signal_return
    system 139
    .size signal_return, . - signal_return

    .data
    .balign 8
action:
    .dc.a enter_handler, 4, 0, 0, 0
#endif

/* Unwind tables name these, though nothing throws. */
    .text
function __aeabi_unwind_cpp_pr0
function __aeabi_unwind_cpp_pr1
    nop
    .section .note.GNU-stack, "", %progbits
