package fetch

import (
	"errors"
	"io"

	"hibernal/internal/abi"
)

// errorCodes are the cases of wasi:http's error-code, in order.
var errorCodes = []string{
	"DNS-timeout", "DNS-error", "destination-not-found", "destination-unavailable",
	"destination-IP-prohibited", "destination-IP-unroutable", "connection-refused",
	"connection-terminated", "connection-timeout", "connection-read-timeout",
	"connection-write-timeout", "connection-limit-reached", "TLS-protocol-error",
	"TLS-certificate-error", "TLS-alert-received", "HTTP-request-denied",
	"HTTP-request-length-required", "HTTP-request-body-size", "HTTP-request-method-invalid",
	"HTTP-request-URI-invalid", "HTTP-request-URI-too-long", "HTTP-request-header-section-size",
	"HTTP-request-header-size", "HTTP-request-trailer-section-size",
	"HTTP-request-trailer-size", "HTTP-response-incomplete",
	"HTTP-response-header-section-size", "HTTP-response-header-size", "HTTP-response-body-size",
	"HTTP-response-trailer-section-size", "HTTP-response-trailer-size",
	"HTTP-response-transfer-coding", "HTTP-response-content-coding", "HTTP-response-timeout",
	"HTTP-upgrade-failed", "HTTP-protocol-error", "loop-detected", "configuration-error",
	"internal-error",
}

func liftErrorCode(v abi.Value) error {
	name := errorCodes[v.Tag()]
	if name == "internal-error" && (v+8).Tag() == 1 {
		return errors.New((v + 12).Text())
	}
	return errors.New(name)
}

// streamError is a stream-error that has yet to be asked for its text.
type streamError struct {
	failed, closed bool
	cause          handle
}

// liftStreamError lifts the error side of a result<T, stream-error>.
func liftStreamError(v abi.Value) streamError {
	return streamError{v.Tag() == 1, (v + 4).Tag() == 1, abi.Load[handle](v + 8)}
}

func (e streamError) resolve() error {
	if !e.failed {
		return nil
	}
	if e.closed {
		return io.EOF
	}
	defer dropError(e.cause)
	return errors.New(abi.Call(func(area abi.Area) { errorText(e.cause, area) }, abi.Value.Text))
}
