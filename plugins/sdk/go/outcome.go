package hibernal

import (
	"encoding/json"
	"time"

	"hibernal/internal/abi"
)

// Outcome is how a wait ended.
type Outcome struct {
	// Target is when a pause or snooze was due, or when any other wait would time out.
	// It is zero for a wait with no end.
	Target    time.Time
	ResumedAt time.Time
	Waited    time.Duration
	// TimedOut is true only after ContinueOnTimeout.
	TimedOut bool
	// Met has, for Any and All, the positions of the conditions that were met.
	Met []int
	// Data is what arrived, such as a signal's payload, or nil.
	Data json.RawMessage
}

func liftInstant(v abi.Value) time.Time { return time.UnixMilli(abi.Load[int64](v)).UTC() }

func liftOutcome(v abi.Value) Outcome {
	outcome := Outcome{
		ResumedAt: liftInstant(v + 16),
		Waited:    time.Duration(abi.Load[uint64](v+24)) * time.Millisecond,
		TimedOut:  abi.Load[bool](v + 40),
		Met:       abi.List(v+44, 4, func(v abi.Value) int { return int(abi.Load[uint32](v)) }),
	}
	if v.Tag() == 1 {
		outcome.Target = liftInstant(v + 8)
	}
	if (v + 52).Tag() == 1 {
		outcome.Data = json.RawMessage((v + 56).Text())
	}
	return outcome
}
