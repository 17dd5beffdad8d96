// The build adds this file to the main package of every Go plugin.

package main

import "unsafe"

//go:linkname hibernalSbrk runtime.sbrk
func hibernalSbrk(size uintptr) unsafe.Pointer

// The WASI adapter asks for its stack and state while Go's runtime is still
// starting. Left to grow the memory itself, it would overlap Go's heap.
//
//go:wasmexport cabi_realloc_adapter
func hibernalAdapterRealloc(_ unsafe.Pointer, _, _, size uint32) unsafe.Pointer {
	return hibernalSbrk(uintptr(size))
}
