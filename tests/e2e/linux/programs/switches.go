// Work that Go does on other stacks than its goroutines'. The argument chooses which.
package main

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

var sink int

func repeat(work func()) {
	for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
		work()
	}
}

//go:noinline
func traces() {
	var callers [32]uintptr
	for i := 0; i < 1000; i++ {
		runtime.Callers(0, callers[:])
	}
}

//go:noinline
func climb(n int) int {
	var room [1024]int
	room[n] = n
	if n == 0 {
		return 0
	}
	return climb(n-1) + room[3]
}

func grows() {
	done := make(chan int)
	go func() { done <- climb(6) }()
	<-done
}

//go:noinline
func readsClock() {
	for i := 0; i < 1000; i++ {
		time.Now()
	}
}

//go:noinline
func raises() {
	for i := 0; i < 100; i++ {
		syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGURG)
	}
}

//go:noinline
func sleeps() {
	syscall.Nanosleep(&syscall.Timespec{Nsec: 50e6}, nil)
}

func stir(n int) int {
	return n*n/7 + n%13
}

//go:noinline
func grinds() {
	for i := 0; i < 100000; i++ {
		sink += stir(sink + i)
	}
}

func main() {
	repeat(map[string]func(){"traces": traces, "grows": grows, "clock": readsClock,
		"raises": raises, "sleeps": sleeps, "grinds": grinds, "yields": runtime.Gosched}[os.Args[1]])
}
