/* What a board's own files and the common ones ask of each other. */
#ifndef BOARD_RUNTIME_H
#define BOARD_RUNTIME_H

#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(uintptr_t)(address))

/* From each board. */
void board_init(void);
uintptr_t board_semihost(uintptr_t operation, void *arguments);
_Noreturn void board_task_start(void); /* calls the entry that a new context holds */

/* For each board's start-up code. */
_Noreturn void board_start(void);
_Noreturn void board_fault(uintptr_t cause, uintptr_t pc);

#endif
