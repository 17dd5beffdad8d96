package hibernal

import (
	"unsafe"

	"hibernal/internal/abi"
)

// Pause waits for a length of time. Empty text is one second.
func Pause[D Duration](length D) *Condition {
	text := durationText(length)
	return newCondition(func(area abi.Area) { hostPause(text != "", text, area) })
}

// PauseAmount takes "milliseconds", "seconds", "minutes", "hours", "days" or "weeks".
func PauseAmount(amount float64, unit string) *Condition {
	return newCondition(func(area abi.Area) { hostPauseAmount(amount, unit, area) })
}

// PauseRandom draws a length once. Empty texts are one and two seconds.
func PauseRandom[D Duration](shortest, longest D) *Condition {
	low, high := durationText(shortest), durationText(longest)
	return newCondition(func(area abi.Area) { hostPauseRandom(low != "", low, high != "", high, area) })
}

// An Option changes how Until or AtTime reads its time.
type Option func(handle)

// Zone is an IANA zone. The tenant's is the default.
func Zone(name string) Option { return func(options handle) { hostZone(options, name) } }

// Modifiers, for Until, are terms such as "-2h" or "+1d -30m", applied left to right.
func Modifiers(terms string) Option { return func(options handle) { hostModifiers(options, terms) } }

// TZOffset, for Until, is seconds, "ACCOUNT" or "ACCOUNT_UTC".
func TZOffset(offset string) Option { return func(options handle) { hostTZOffset(options, offset) } }

// BusinessDay, for AtTime, allows Monday to Friday only.
func BusinessDay() Option { return func(options handle) { hostBusinessDay(options) } }

func snooze(call func(string, bool, handle, abi.Area), text string, options []Option) *Condition {
	set := hostOptions()
	defer hostOptionsDrop(set)
	for _, option := range options {
		option(set)
	}
	return newCondition(func(area abi.Area) { call(text, true, set, area) })
}

// Until waits for a moment. One in the past continues at once.
func Until[M Moment](when M, options ...Option) *Condition {
	return snooze(hostUntil, momentText(when), options)
}

// AtTime waits until the clock next shows "09:00", "9am" or "noon".
func AtTime(time string, options ...Option) *Condition { return snooze(hostAtTime, time, options) }

// Signal waits for a signal sent to this run. The outcome's data is its payload.
func Signal(name string) *Condition {
	return newCondition(func(area abi.Area) { hostSignal(name, area) })
}

func combine(call func(*handle, uint32, string, abi.Area), timeout string, parts []*Condition) *Condition {
	// A part that has ended has no handle left, so a pause of no length stands for it.
	standIn := Pause("0ms")
	defer standIn.Close()
	handles := make([]handle, len(parts))
	for i, part := range parts {
		if part.refused {
			return refused(part.err)
		}
		if part.ended {
			part = standIn
		}
		handles[i], part.wanted = part.handle, true
	}
	return newCondition(func(area abi.Area) {
		call(unsafe.SliceData(handles), uint32(len(handles)), timeout, area)
	})
}

// Any waits for the first of these to be met. Wait on that one for its own outcome.
func Any[D Duration](timeout D, conditions ...*Condition) *Condition {
	return combine(hostAny, durationText(timeout), conditions)
}

// All waits for every one of these.
func All[D Duration](timeout D, conditions ...*Condition) *Condition {
	return combine(hostAll, durationText(timeout), conditions)
}
