// Go calls C, which works, waits, or calls Go back. The argument chooses which.
package main

/*
#include <unistd.h>
void calledBack(void);
static volatile long sink;
static __attribute__((noinline)) void c_works(void) { for (long i = 0; i < 1000000; i++) sink += i; }
static __attribute__((noinline)) void c_waits(void) { usleep(50000); sink++; }
static __attribute__((noinline)) void c_calls_back(void) { calledBack(); sink++; }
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
