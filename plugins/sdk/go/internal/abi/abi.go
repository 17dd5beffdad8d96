// Package abi reads and writes values as the component model's canonical ABI lays them out.
//
// To bind a function, declare it with go:wasmimport. A string parameter is a Go string,
// an option is a flag and then its value, and a result wider than one number is
// written to a last parameter, the Area. The build checks each declaration against the WIT.
package abi

import (
	"sync"
	"unsafe"
)

// Area is where the host writes a result.
type Area = *[16]uint64

// Value is the address of a value in the host's result.
type Value uintptr

var (
	area  [16]uint64
	inUse sync.Mutex
)

// Call makes one call to the host. What lift does not copy is gone when it returns.
func Call[T any](call func(Area), lift func(Value) T) T {
	inUse.Lock()
	defer inUse.Unlock()
	call(&area)
	defer FreeResults()
	return lift(Value(unsafe.Pointer(&area)))
}

// Load reads a number.
func Load[T any](v Value) T { return *(*T)(unsafe.Add(nil, v)) }

// Tag is the case of a variant, option or result: 0 for none and for ok.
func (v Value) Tag() uint8 { return Load[uint8](v) }

// View is a string or a list of bytes, not copied.
func (v Value) View() []byte {
	return unsafe.Slice((*byte)(unsafe.Add(nil, Load[uint32](v))), Load[uint32](v+4))
}

// Text copies a string.
func (v Value) Text() string { return string(v.View()) }

// List lifts a list whose elements are size bytes apart.
func List[T any](v Value, size Value, lift func(Value) T) []T {
	first, list := Value(Load[uint32](v)), make([]T, Load[uint32](v+4))
	for i := range list {
		list[i] = lift(first + Value(i)*size)
	}
	return list
}

// Lower gives the address and length of a string, which the caller keeps alive.
func Lower(text string) (address, length uint32) {
	return uint32(uintptr(unsafe.Pointer(unsafe.StringData(text)))), uint32(len(text))
}
