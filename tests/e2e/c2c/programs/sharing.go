// usage: sharing fields|slice|global plain|padded SECONDS. The padding is what c2c advises.
package main

import (
	"os"
	"runtime"
	"sync/atomic"
	"time"
)

type Stats struct{ Hits, Misses atomic.Int64 }

func (s *Stats) hit() {
	for {
		s.Hits.Add(1) // in hit
	}
}

func (s *Stats) miss() {
	for {
		s.Misses.Add(1) // in miss
	}
}

func add(slots []int64, shard int) {
	for {
		atomic.AddInt64(&slots[shard], 1) // in add
	}
}

func work(count *int64) {
	for {
		atomic.AddInt64(count, 1) // in work
	}
}

var packed [4]int64

var padded [4]struct {
	count int64
	_     [64]byte
}

var paddedStats struct {
	Hits   int64
	_      [64]byte
	Misses int64
	_      [64]byte
}

func main() {
	runtime.GOMAXPROCS(2) // so that four goroutines move between two threads
	switch os.Args[1] + " " + os.Args[2] {
	case "fields plain":
		stats := new(Stats)
		go stats.hit()
		go stats.miss()
	case "fields padded":
		go work(&paddedStats.Hits)
		go work(&paddedStats.Misses)
	case "slice plain":
		slots := make([]int64, 2)
		go add(slots, 0)
		go add(slots, 1)
	case "global plain":
		for i := range packed {
			go work(&packed[i])
		}
	default:
		for i := range padded {
			go work(&padded[i].count)
		}
	}
	duration, _ := time.ParseDuration(os.Args[3] + "s")
	time.Sleep(duration)
}
