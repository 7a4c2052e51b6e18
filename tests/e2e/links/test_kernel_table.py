"""Each kernel's row, against variables of the same names and shapes as that kernel's."""

import pytest

from support import command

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


def task_rows(folder, kernel, running, started=1):
    (folder / "main.c").write_text(START + KERNELS[kernel])
    command.run(["arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb", "-O2", "-g", "-nostdlib",
                 f"-DRUNNING={running}", f"-DSTARTED={started}", "-Wl,-e,reset,-Ttext=0x100",
                 "-Wl,--section-start=.vectors=0,-Tdata=0x20000000", "main.c", "-o", "firmware"],
                cwd=folder)
    command.bareperf("record", "--duration", 0.01, "--qemu", "--", "qemu-system-arm", "-M",
                     "mps2-an385", "-display", "none", "-kernel", "firmware", cwd=folder)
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
