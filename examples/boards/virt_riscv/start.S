/* Reset and traps for RV32 and RV64. */
#include "functions.inc"

#if __riscv_xlen == 64
#define WORD 8
#define STORE sd
#define LOAD ld
#else
#define WORD 4
#define STORE sw
#define LOAD lw
#endif
#define FRAME_SIZE (32 * WORD)

    .section .vectors, "ax"
function board_reset
    .cfi_undefined ra
    la sp, __bareperf_stack_end
    la tp, board_tls
    li s0, 0
    la t0, board_interrupt_entry
    csrw mtvec, t0
    call board_start
end board_reset

    .text
function board_task_start
    .cfi_undefined ra
    jalr a0
    unimp
end board_task_start

    .macro each_register operation
    .irp n, 1,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    \operation x\n, \n * WORD(sp)
    .endr
    .endm

/* Pushes a struct board_frame on the interrupted stack, and resumes the one that
 * board_interrupt() returns. The frame holds both a pc and a live ra, hence the return column. */
    .balign 4
function board_interrupt_entry
    .cfi_signal_frame
    .cfi_return_column 64
    addi sp, sp, -FRAME_SIZE
    each_register STORE
    csrr t0, mepc
    STORE t0, 0(sp)
    csrr t0, mstatus
    STORE t0, 2 * WORD(sp)
    .cfi_def_cfa_offset FRAME_SIZE
    .cfi_offset 64, -FRAME_SIZE
    .cfi_offset ra, 1 * WORD - FRAME_SIZE
    .cfi_offset t0, 5 * WORD - FRAME_SIZE
    .cfi_offset s0, 8 * WORD - FRAME_SIZE
    li s0, 0 /* a walk by frame pointers ends here */
    mv a0, sp
    call board_interrupt
    mv sp, a0
    LOAD t0, 0(sp)
    csrw mepc, t0
    LOAD t0, 2 * WORD(sp)
    csrw mstatus, t0
    each_register LOAD
    addi sp, sp, FRAME_SIZE
    mret
end board_interrupt_entry

/* The debugger knows the call by these three uncompressed instructions, all in one page. */
    .balign 16
function board_semihost
    .option push
    .option norvc
    slli zero, zero, 0x1f
    ebreak
    srai zero, zero, 7
    .option pop
    ret
end board_semihost
