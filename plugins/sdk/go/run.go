package hibernal

import (
	"encoding/json"
	"strings"

	"hibernal/internal/abi"
)

// RunID names the run that this step is part of.
func RunID() string { return abi.Call(hostID, abi.Value.Text) }

// Input is the data that the run started with, or that the last handover passed on.
func Input() json.RawMessage { return json.RawMessage(abi.Call(hostInput, abi.Value.Text)) }

// IdempotencyKey is a key for an outside service, the same for this run and name on every attempt.
func IdempotencyKey(name string) string {
	return abi.Call(func(area abi.Area) { hostIdempotencyKey(name, area) }, abi.Value.Text)
}

// Level is how much a line of the log matters.
type Level string

// The levels of [Log].
const (
	LevelDebug Level = "debug"
	LevelInfo  Level = "info"
	LevelWarn  Level = "warn"
	LevelError Level = "error"
)

// Log adds a line to the run's log.
func Log(level Level, message string) {
	hostLog(string(level), strings.ToValidUTF8(message, "\uFFFD"))
}

// Checkpoint commits the run and renews its CPU budget.
func Checkpoint() { hostCheckpoint() }

// SetDeadline fails the whole run after this long from now.
func SetDeadline[D Duration](after D) error {
	return abi.Call(func(area abi.Area) { hostSetDeadline(durationText(after), area) }, liftRefusal)
}

// Handover starts the newest version with input, as the same run.
// It returns only if it is refused. Deferred calls do not run.
func Handover(input any) error {
	text, err := marshal(input)
	if err != nil {
		return err
	}
	return abi.Call(func(area abi.Area) { hostHandover(text, area) }, liftError)
}

// Attempt counts from 1.
func Attempt() int { return int(hostAttempt()) }

// BusinessKey gives the run's key, if it has one.
func BusinessKey() (string, bool) { return optionalText(hostBusinessKey) }

// ParentID names the run that started this one, if any did.
func ParentID() (string, bool) { return optionalText(hostParentID) }

// SetStatus publishes a status that can be read and searched without waking the run.
func SetStatus(status string) error {
	return abi.Call(func(area abi.Area) { hostSetStatus(status, area) }, liftRefusal)
}

// SetLabel is as SetStatus, under a name.
func SetLabel(name, value string) error {
	return abi.Call(func(area abi.Area) { hostSetLabel(name, true, value, area) }, liftRefusal)
}

// RemoveLabel undoes SetLabel.
func RemoveLabel(name string) error {
	return abi.Call(func(area abi.Area) { hostSetLabel(name, false, "", area) }, liftRefusal)
}
