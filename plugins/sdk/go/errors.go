package hibernal

import (
	"errors"
	"fmt"
	"runtime/debug"

	"hibernal/internal/abi"
)

// Error says why the host refused a call, or why a wait ended badly.
type Error struct {
	// Code is stable, such as "invalid-time" or "timed-out".
	Code    string
	Message string
	cause   error
}

// ErrCancelled, by errors.Is, says that the run was cancelled during a wait.
var ErrCancelled = errors.New("the run was cancelled")

func (e *Error) Error() string { return e.Message + " (" + e.Code + ")" }

func (e *Error) Unwrap() error { return e.cause }

func liftError(v abi.Value) error {
	err := &Error{Code: v.Text(), Message: (v + 8).Text()}
	if err.Code == "cancelled" {
		err.cause = ErrCancelled
	}
	return err
}

// liftRefusal lifts a result<_, error>.
func liftRefusal(v abi.Value) error {
	if v.Tag() == 0 {
		return nil
	}
	return liftError(v + 4)
}

type traced struct {
	error
	stack []byte
}

func (t traced) Unwrap() error { return t.error }

// Errorf is fmt.Errorf, and also records the stack for the failure's trace.
func Errorf(format string, args ...any) error {
	return traced{fmt.Errorf(format, args...), debug.Stack()}
}

type retryable struct{ error }

func (r retryable) Unwrap() error { return r.error }

// Retryable marks an error as one that starting again could cure. It keeps nil nil.
func Retryable(err error) error {
	if err == nil {
		return nil
	}
	return retryable{err}
}
