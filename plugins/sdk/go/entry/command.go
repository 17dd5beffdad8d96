//go:build hibernal_command

// The build adds this file to the main package of a Go plugin that uses no SDK.
// WASI's own command adapter cannot be used: it asks for memory before Go has started.

package main

//go:wasmexport wasi:cli/run@0.2.12#run
func hibernalRun() (failed bool) {
	main()
	return false
}
