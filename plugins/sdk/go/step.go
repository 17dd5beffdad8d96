// Package hibernal is the SDK for steps in Go. A plugin's main calls [Run].
//
// A wait blocks only its goroutine. The run parks once all of them are blocked.
package hibernal

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"hibernal/internal/abi"
)

// step is global also so that its strings outlive the export.
var step struct {
	input, output, message, trace string
	err                           error
	result                        [7]uint32
}

// Run calls a step with the run's JSON input. What it returns is the run's result.
func Run[In, Out any](run func(In) (Out, error)) {
	var input In
	if err := json.Unmarshal([]byte(step.input), &input); err != nil {
		step.err = fmt.Errorf("reading the input: %w", err)
		return
	}
	output, err := run(input)
	if step.err = err; err == nil {
		step.output, step.err = marshal(output)
	}
}

func marshal(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}

// Go does not call main in a module that has other entry points.
//
//go:linkname mainMain main.main
func mainMain()

func callMain() {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			step.err = Errorf("panic: %w", cause)
		default:
			step.err = Errorf("panic: %v", cause)
		}
	}()
	mainMain()
}

//go:wasmexport run
func exportRun(input string) unsafe.Pointer {
	step.input, step.output = strings.Clone(input), "null"
	abi.FreeResults()
	callMain()

	// A result<json, failure>.
	result := &step.result
	if step.err == nil {
		result[1], result[2] = abi.Lower(step.output)
		return unsafe.Pointer(result)
	}
	result[0] = 1
	step.message = strings.ToValidUTF8(step.err.Error(), "\uFFFD")
	result[1], result[2] = abi.Lower(step.message)
	if origin, ok := errors.AsType[traced](step.err); ok {
		step.trace, result[3] = string(origin.stack), 1
		result[4], result[5] = abi.Lower(step.trace)
	}
	if _, ok := errors.AsType[retryable](step.err); ok {
		result[6] = 1
	}
	return unsafe.Pointer(result)
}
