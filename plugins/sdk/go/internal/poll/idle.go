package poll

import (
	"math"
	"runtime"
	"runtime/metrics"
	_ "unsafe" // For go:linkname.
)

// Go's scheduler has no hook for when it runs out of work, so we ask it.

const never = math.MaxInt64

// nextTimer is when Go's next timer is due on the monotonic clock, or never.
//
//go:linkname nextTimer runtime.timeSleepUntil
func nextTimer() int64

//go:linkname nanotime runtime.nanotime
func nanotime() int64

//go:linkname gcPhase runtime.gcphase
var gcPhase uint32

var runnable = []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}

// yield lets the other goroutines run, and tells whether all of them are now blocked.
func yield() (idle bool) {
	if gcPhase != 0 {
		// Some goroutine may be waiting for the collector, whose workers are not counted.
		runtime.GC()
	}
	runtime.Gosched()
	metrics.Read(runnable)
	return runnable[0].Value.Uint64() == 0 && gcPhase == 0 && nextTimer() > nanotime()
}
