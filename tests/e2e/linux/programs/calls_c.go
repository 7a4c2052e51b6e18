// Go calls C, which works, waits, or calls Go back. The argument chooses which.
package main

/*
#include <unistd.h>
void calledBack(void);
static volatile long sink;
static __attribute__((noinline)) void c_works(void) { for (long i = 0; i < 1000000; i++) sink += i; }
static __attribute__((noinline)) void c_waits(void) { usleep(50000); sink++; }
static __attribute__((noinline)) void c_calls_back(void) { calledBack(); sink++; }
// Leaves the compiler only the frame pointer's register for the counter.
static __attribute__((noinline)) void c_crowds(void) {
	for (long i = 0; i < 1000000; i++)
		__asm__ volatile("" ::: "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11",
		                 "r12", "r13", "r14", "r15");
}
static __attribute__((noinline)) void c_crowds_back(void) {
	for (long i = 0; i < 100; i++) {
		__asm__ volatile("" ::: "rbx", "r12", "r13", "r14", "r15");
		calledBack();
	}
}
*/
import "C"

import (
	"os"
	"time"
)

var sink int

//export calledBack
func calledBack() {
	for i := 0; i < 1000000; i++ {
		sink += i
	}
}

//go:noinline
func entersC(what string) {
	switch what {
	case "works":
		C.c_works()
	case "crowds":
		C.c_crowds()
	case "crowds_back":
		C.c_crowds_back()
	case "waits":
		C.c_waits()
	default:
		C.c_calls_back()
	}
}

func main() {
	for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
		entersC(os.Args[1])
	}
}
