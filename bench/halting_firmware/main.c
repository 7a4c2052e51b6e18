/* Three tasks that take turns after each job, under a kernel with FreeRTOS's names for its
 * variables. */
#include "board.h"
#include "firmware.h"

#define STACK_BYTES 24576U
#define TASKS 3U

struct task_block {
    void *context;
    void (*job)(void);
    char pcTaskName[16];
};

static struct task_block blocks[TASKS] = {
    {NULL, camera_job, "camera"}, {NULL, control_job, "control"}, {NULL, script_job, "script"}};
static _Alignas(8) char stacks[TASKS][STACK_BYTES];
struct task_block *volatile pxCurrentTCB;

static void task_main(void)
{
    for (;;) {
        pxCurrentTCB->job();
        board_request_switch();
    }
}

static void *choose(void *context)
{
    static uint32_t turn;

    if (pxCurrentTCB != NULL) {
        pxCurrentTCB->context = context;
    }
    pxCurrentTCB = &blocks[turn++ % TASKS];
    return pxCurrentTCB->context;
}

int main(void)
{
    for (uint32_t task = 0; task < TASKS; task++) {
        blocks[task].context = board_new_context(stacks[task] + STACK_BYTES, task_main);
    }
    board_on_switch(choose);
    board_request_switch();
    for (;;) {
    }
}
