// Package poll lets goroutines wait for pollables. Once every goroutine is blocked,
// one wasi:io/poll call covers all their pollables and Go's next timer.
package poll

import (
	"slices"
	"sync"

	"hibernal/internal/abi"
)

//go:wasmimport wasi:io/poll@0.2.12 poll
func hostPoll(handles *uint32, count uint32, area abi.Area)

//go:wasmimport wasi:io/poll@0.2.12 [method]pollable.ready
func hostReady(pollable Pollable) bool

//go:wasmimport wasi:io/poll@0.2.12 [resource-drop]pollable
func hostDrop(pollable Pollable)

//go:wasmimport wasi:clocks/monotonic-clock@0.2.12 subscribe-instant
func hostSubscribeInstant(when int64) Pollable

// Pollable is a handle to a wasi:io pollable.
type Pollable uint32

// A Watcher is one goroutine's interest in a pollable.
type Watcher struct {
	// Woken is closed when the pollable is ready or dropped, or when Alone is set.
	Woken chan struct{}
	// Alone says that nothing else can ever run, so the owner may block the whole run.
	Alone    bool
	canBlock bool
	pollable Pollable
}

var (
	// The collector can switch goroutines at any allocation, even on one thread.
	lock     sync.Mutex
	watchers []*Watcher
	changes  int
	running  bool
)

// Ready never blocks.
func (p Pollable) Ready() bool { return hostReady(p) }

// Drop wakes the pollable's watchers and frees it.
func (p Pollable) Drop() {
	for _, watcher := range current() {
		if watcher.pollable == p {
			watcher.wake()
		}
	}
	hostDrop(p)
}

// Watch starts to poll. With canBlock the watcher is woken early if it is alone.
func (p Pollable) Watch(canBlock bool) *Watcher {
	watcher := &Watcher{Woken: make(chan struct{}), canBlock: canBlock, pollable: p}
	lock.Lock()
	defer lock.Unlock()
	watchers = append(watchers, watcher)
	changes++
	if !running {
		running = true
		go run()
	}
	return watcher
}

// Stop ends the watch, and tells whether it was still on.
func (w *Watcher) Stop() bool {
	lock.Lock()
	defer lock.Unlock()
	position := slices.Index(watchers, w)
	if position < 0 {
		return false
	}
	watchers = slices.Delete(watchers, position, position+1)
	changes++
	return true
}

func (w *Watcher) wake() {
	if w.Stop() {
		close(w.Woken)
	}
}

func current() []*Watcher {
	lock.Lock()
	defer lock.Unlock()
	return slices.Clone(watchers)
}

func run() {
	for len(watchers) > 0 {
		// Allocate first, so that no goroutine can run between yield and the poll.
		seen, watched := changes, current()
		handles := make([]uint32, len(watched), len(watched)+1)
		for i, watcher := range watched {
			handles[i] = uint32(watcher.pollable)
		}
		if yield() && changes == seen {
			park(watched, handles)
		}
	}
	running = false
}

// park blocks the whole run until a watcher or a timer is due.
func park(watched []*Watcher, handles []uint32) {
	if due := nextTimer(); due != never {
		timer := hostSubscribeInstant(due)
		defer hostDrop(timer)
		handles = append(handles, uint32(timer))
	} else if len(watched) == 1 && watched[0].canBlock {
		watched[0].Alone = true
		watched[0].wake()
		return
	}
	ready := abi.Call(
		func(area abi.Area) { hostPoll(&handles[0], uint32(len(handles)), area) },
		func(v abi.Value) []uint32 { return abi.List(v, 4, abi.Load[uint32]) })
	for _, position := range ready {
		if int(position) < len(watched) {
			watched[position].wake()
		}
	}
}
