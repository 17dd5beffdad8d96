package abi

import (
	"runtime"
	"unsafe"
)

// Storing texts here keeps them off the stack, which may move once their addresses are taken.
var escaped []string

// LendTexts lays out a list of strings, or of tuples of them, for the length of one call.
func LendTexts(texts []string, call func(first *uint32)) {
	escaped = texts
	words := make([]uint32, 2*len(texts))
	for i, text := range texts {
		words[2*i], words[2*i+1] = Lower(text)
	}
	call(unsafe.SliceData(words))
	runtime.KeepAlive(texts)
	escaped = nil
}
