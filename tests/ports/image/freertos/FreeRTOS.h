/* A stand-in for the names of FreeRTOS that the port uses. */
#ifndef STANDIN_FREERTOS_H
#define STANDIN_FREERTOS_H

#include <stddef.h>
#include <stdint.h>

#include "FreeRTOSConfig.h"

typedef uint32_t StackType_t;
typedef uint32_t TickType_t;
typedef unsigned long UBaseType_t;

#endif
