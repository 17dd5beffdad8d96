package abi

import "unsafe"

// The host's strings and lists are put outside Go's heap. Go's allocator may read the
// clock or switch goroutines, and neither is allowed while the host is returning.
var arena struct {
	start      unsafe.Pointer
	used, size uintptr
}

const pageBytes = 65536

//go:linkname sbrk runtime.sbrk
func sbrk(size uintptr) unsafe.Pointer

//go:wasmexport cabi_realloc
//go:nosplit
func realloc(old unsafe.Pointer, oldSize, align, size uint32) unsafe.Pointer {
	offset := (arena.used + uintptr(align) - 1) &^ (uintptr(align) - 1)
	if arena.start == nil || offset+uintptr(size) > arena.size {
		// The outgrown arena is never reused. Doubling bounds that waste.
		arena.size = max(2*arena.size, uintptr(size), pageBytes)
		arena.start, offset = sbrk(arena.size), 0
	}
	arena.used = offset + uintptr(size)
	block := unsafe.Add(arena.start, offset)
	copy(unsafe.Slice((*byte)(block), size), unsafe.Slice((*byte)(old), oldSize))
	return block
}

// FreeResults lets the host reuse the memory of all that it has passed in.
func FreeResults() { arena.used = 0 }
