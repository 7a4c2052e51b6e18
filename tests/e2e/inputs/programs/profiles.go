// Writes Go's own CPU and heap profiles of work in its standard library.
package main

import (
	"encoding/json"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
)

var kept [][]byte

func cpuSeconds() float64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano()) / 1e9
}

func main() {
	cpu, _ := os.Create("cpu.pprof")
	pprof.StartCPUProfile(cpu)
	for cpuSeconds() < 0.4 {
		text, _ := json.Marshal(map[string][]int{"numbers": make([]int, 5000)})
		var parsed map[string][]int
		json.Unmarshal(text, &parsed)
		kept = append(kept, text)
	}
	pprof.StopCPUProfile()
	runtime.GC()
	heap, _ := os.Create("heap.pprof")
	pprof.WriteHeapProfile(heap)
}
