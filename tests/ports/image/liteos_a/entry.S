/* Exception entries that leave the stack as LiteOS-A's do, and the ways into a task. */
    .syntax unified
    .arm
    .text

    .balign 32
    .global kernel_vectors
kernel_vectors:
    udf #0
    b fault
    b user_returned
    b fault
    b fault
    b fault
    b interrupt
fault:
    mrs r0, cpsr
    mov r1, lr
    ldr sp, =__svc_stack_top
    bl board_fault

interrupt:
    sub lr, lr, #4
    srsdb sp!, #0x13
    cps #0x13
    push {r0-r3, r12, lr}
    bl OsPerfSetIrqRegs
    stmdb sp, {sp, lr}^
    sub sp, sp, #8
    push {r4}
    mov r4, sp
    mrc p15, 0, r0, c0, c0, 5 /* MPIDR */
    and r0, r0, #3
    ldr r1, =__svc_stack_top
    sub sp, r1, r0, lsl #13
    bl kernel_dispatch
    mov sp, r4
    pop {r4}
    add sp, sp, #8
    pop {r0-r3, r12, lr}
    rfeia sp!

/* (entry, end of its stack). As in the kernel, it starts with junk in fp and a planted lr. */
    .global enter_kernel_task
    .type enter_kernel_task, %function
enter_kernel_task:
    push {r4, r5, fp, lr}
    mov r4, sp
    mov sp, r1
    ldr fp, =0xcacacaca
    adr lr, planted_exit
    bx r0
    .size enter_kernel_task, . - enter_kernel_task
planted_exit:
    mov sp, r4
    pop {r4, r5, fp, pc}

/* (entry, end of its stack). It comes back by a system call. */
    .global enter_user_mode
    .type enter_user_mode, %function
enter_user_mode:
    push {r4, r5, fp, lr}
    cps #0x1f
    mov sp, r1
    cps #0x13
    mov fp, #0
    ldr lr, =user_start
    mov r1, #0x10
    msr spsr_cxsf, r1
    movs pc, lr
user_returned:
    cpsie i
    pop {r4, r5, fp, pc}
    .size enter_user_mode, . - enter_user_mode

    .section user_text, "ax"
    .type user_start, %function
user_start:
    blx r0
    svc #0
    .size user_start, . - user_start

    .bss
    .balign 8
    .space 2 * 0x2000
    .global __svc_stack_top
__svc_stack_top:
