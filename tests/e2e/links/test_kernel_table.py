"""Tasks and interrupts, in stand-ins with the variables and the entry code of real kernels."""

import pytest

from support import command

EMULATOR = "--qemu -- qemu-system-arm -M mps2-an385 -display none -kernel firmware".split()
START = """
volatile int keep;
void reset(void) { for (;;) keep++; }
__attribute__((section(".vectors")))
void *const vectors[] = {(void *)0x20001000, reset, reset, reset};
"""
# In each, RUNNING chooses between the idle task, 0, and a worker, 1.
KERNELS = {
    "FreeRTOS": """
        typedef struct { void *top; char pcTaskName[8]; } TCB_t;
        TCB_t blocks[] = {{0, "lazy"}, {0, "worker"}};
        TCB_t *volatile pxCurrentTCBs[] = {&blocks[RUNNING]}, *xIdleTaskHandles[] = {blocks};
        long xSchedulerRunning = STARTED;""",
    "LiteOS-M": """
        typedef struct { void *top; unsigned taskID; char far[600]; char *taskName; } LosTaskCB;
        char in_ram[] = "worker";
        LosTaskCB blocks[] = {{0, 4, "", "lazy"}, {0, 9, "", in_ram}};
        struct { LosTaskCB *newTask, *runTask; } g_losTask = {0, &blocks[RUNNING]};
        unsigned g_idleTaskID = 4, g_taskScheduled = STARTED;""",
    "NuttX": """
        struct tcb_s { void *link; short pid; char name[32]; };
        struct tcb_s g_idletcb[] = {{0, 0, "lazy"}}, worker = {0, 9, "worker"};
        struct tcb_s *g_running_tasks[] = {RUNNING ? &worker : g_idletcb};
        unsigned char g_nx_initstate = STARTED ? 6 : 3;""",
    "ThreadX": """
        struct thread { unsigned id; char *tx_thread_name; } worker = {0, "worker"};
        struct thread *_tx_thread_current_ptr = RUNNING ? &worker : 0;
        volatile unsigned long _tx_thread_system_state = STARTED ? 0 : 0xf0f0f0f0;""",
    "Zephyr": """
        struct k_thread { int base; char name[32]; };
        struct k_thread z_idle_threads[] = {{0, "lazy"}}, worker = {0, ""};
        struct { union { struct { unsigned nested; struct k_thread *current; } cpus[1]; }; }
            _kernel = {{{{0, RUNNING ? &worker : z_idle_threads}}}};""",
}


def build(folder, *flags):
    command.run(["arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb", "-O2", "-g", "-nostdlib",
                 "-Wl,-e,reset,-Ttext=0x100,--section-start=.vectors=0,-Tdata=0x20000000", *flags,
                 "main.c", "-o", "firmware"], cwd=folder)


def task_rows(folder, kernel, running, started=1):
    (folder / "main.c").write_text(START + KERNELS[kernel])
    build(folder, f"-DRUNNING={running}", f"-DSTARTED={started}")
    command.bareperf("record", "--duration", 0.01, *EMULATOR, cwd=folder)
    rows = command.report(folder / "perf.data", "--sort", "comm,tid")["events"][0]["rows"]
    return {row["comm"]: row["tid"] for row in rows}


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_task_is_named(tmp_path, kernel):
    (name, tid), = task_rows(tmp_path, kernel, running=1).items()
    assert name == "worker"
    assert tid == 9 if kernel in ("LiteOS-M", "NuttX") else tid >> 16 == 0x2000


@pytest.mark.parametrize("kernel", KERNELS)
def test_idling_is_known_by_the_kernels_variables(tmp_path, kernel):
    assert list(task_rows(tmp_path, kernel, running=0)) == [
        "idle" if kernel == "ThreadX" else "lazy (idle)"]


@pytest.mark.parametrize("kernel", sorted(KERNELS.keys() - {"Zephyr"}))
def test_no_task_runs_before_the_scheduler(tmp_path, kernel):
    assert list(task_rows(tmp_path, kernel, running=1, started=0)) == ["start-up"]


# Entry code that is got into as an interrupt would, and whose handler never returns.
TRAP = """
    .macro function name
    .type \\name, @function
\\name:
    .endm
    .globl _start
    function _start
    .cfi_startproc
    .cfi_undefined ra
    la sp, task_stack
    la t0, 1f
    j entry
1:  j 1b
    .cfi_endproc
    .size _start, . - _start
    function handler
    .cfi_startproc
    nop
    j handler
    .cfi_endproc
    .size handler, . - handler
    function dispatch
    la a0, handler
    jr a0
    .size dispatch, . - dispatch
    function leave
    mret
    .size leave, . - leave
    function entry
    %s
    .size entry, . - entry
    .bss
    .space 1024
task_stack:
    .space 1024
handler_stack:
"""
ON_ITS_OWN_STACK = """
    .cfi_startproc
    .cfi_signal_frame
    .cfi_return_column 64
    addi sp, sp, -16
    sw t0, 0(sp)
    mv s0, sp
    la sp, handler_stack
    .cfi_def_cfa s0, 16
    .cfi_offset 64, -16
    la a0, handler
    jalr a0
    mret
    .cfi_endproc"""


@pytest.mark.parametrize("entry, stack", [
    ("la a0, handler; jalr a0; j leave", ("entry", "handler")),
    ("la a0, handler; jalr a0; jal leave", ("entry", "handler")),
    ("jal dispatch; mret", ("entry", "handler")),
    (ON_ITS_OWN_STACK, ("_start", "entry", "handler"))],
    ids=["jump", "call", "dispatch by a tail call", "own stack"])
def test_an_interrupt_is_known_by_its_entry_code(tmp_path, entry, stack):
    (tmp_path / "trap.S").write_text(TRAP % entry)
    command.run(["riscv64-unknown-elf-gcc", "-march=rv32imac", "-mabi=ilp32", "-g", "-nostdlib",
                 "-Wl,-Ttext=0x80000000,--no-relax", "trap.S", "-o", "firmware"], cwd=tmp_path)
    for seconds in (0.05, 1, 20):  # until the emulator has had the CPU
        command.bareperf("record", "-g", "--duration", seconds, "--qemu", "--",
                         "qemu-system-riscv32", "-M", "virt", "-bios", "none", "-display", "none",
                         "-kernel", "firmware", cwd=tmp_path)
        stacks = command.stacks(tmp_path / "perf.data", "--elf", tmp_path / "firmware")
        if found := {tuple(name for name in found if name != "[cut]")
                     for found in stacks if found[-1] == "handler"}:
            break
    assert found == {("irq/handler", *stack)}


def test_the_time_that_an_emulator_lacks_is_not_given_to_handlers(tmp_path):
    """A tick that is always pending has QEMU wake at its handler, as a busy machine does."""
    (tmp_path / "main.c").write_text("""
        void reset(void) { *(volatile int *)0xe000e014 = 250; *(volatile int *)0xe000e010 = 7;
                           for (;;) {} }
        void tick(void) { for (volatile int i = 0; i < 100; i++) {} }
        __attribute__((section(".vectors")))
        void *const vectors[] = {(void *)0x20001000, reset, reset, reset, [15] = tick};""")
    build(tmp_path)
    command.bareperf("record", "-F", "max", "--duration", 0.5, *EMULATOR, cwd=tmp_path)
    script = command.bareperf("script", "--elf", "firmware", cwd=tmp_path).stdout
    assert script and " tick+0x0 " not in script.replace("\n", " ")
