package hibernal

import (
	"hibernal/internal/abi"
	"hibernal/internal/poll"
)

type handle uint32

//go:wasmimport hibernal:workflow/types@0.1.0 [resource-drop]condition
func hostConditionDrop(condition handle)

//go:wasmimport hibernal:workflow/types@0.1.0 [method]condition.wait
func hostWait(condition handle, area abi.Area)

//go:wasmimport hibernal:workflow/types@0.1.0 [method]condition.subscribe
func hostSubscribe(condition handle) poll.Pollable

//go:wasmimport hibernal:workflow/types@0.1.0 [method]condition.timeout
func hostTimeout(condition handle, after string, area abi.Area)

//go:wasmimport hibernal:workflow/types@0.1.0 [method]condition.timeout-at
func hostTimeoutAt(condition handle, when string, area abi.Area)

//go:wasmimport hibernal:workflow/types@0.1.0 [method]condition.continue-on-timeout
func hostContinueOnTimeout(condition handle, hasDefault bool, fallback string, area abi.Area)

//go:wasmimport hibernal:workflow/wait@0.1.0 pause
func hostPause(hasLength bool, length string, area abi.Area)

//go:wasmimport hibernal:workflow/wait@0.1.0 pause-amount
func hostPauseAmount(amount float64, unit string, area abi.Area)

//go:wasmimport hibernal:workflow/wait@0.1.0 pause-random
func hostPauseRandom(hasMin bool, min string, hasMax bool, max string, area abi.Area)

//go:wasmimport hibernal:workflow/snooze@0.1.0 [constructor]options
func hostOptions() handle

//go:wasmimport hibernal:workflow/snooze@0.1.0 [resource-drop]options
func hostOptionsDrop(options handle)

//go:wasmimport hibernal:workflow/snooze@0.1.0 [method]options.zone
func hostZone(options handle, name string)

//go:wasmimport hibernal:workflow/snooze@0.1.0 [method]options.modifiers
func hostModifiers(options handle, terms string)

//go:wasmimport hibernal:workflow/snooze@0.1.0 [method]options.tz-offset
func hostTZOffset(options handle, offset string)

//go:wasmimport hibernal:workflow/snooze@0.1.0 [method]options.business-day
func hostBusinessDay(options handle)

//go:wasmimport hibernal:workflow/snooze@0.1.0 until
func hostUntil(when string, hasOptions bool, options handle, area abi.Area)

//go:wasmimport hibernal:workflow/snooze@0.1.0 at-time
func hostAtTime(time string, hasOptions bool, options handle, area abi.Area)

//go:wasmimport hibernal:workflow/await@0.1.0 signal
func hostSignal(name string, area abi.Area)

//go:wasmimport hibernal:workflow/await@0.1.0 any
func hostAny(conditions *handle, count uint32, timeout string, area abi.Area)

//go:wasmimport hibernal:workflow/await@0.1.0 all
func hostAll(conditions *handle, count uint32, timeout string, area abi.Area)

//go:wasmimport hibernal:workflow/run@0.1.0 id
func hostID(area abi.Area)

//go:wasmimport hibernal:workflow/run@0.1.0 input
func hostInput(area abi.Area)

//go:wasmimport hibernal:workflow/run@0.1.0 idempotency-key
func hostIdempotencyKey(name string, area abi.Area)

//go:wasmimport hibernal:workflow/run@0.1.0 log
func hostLog(level, message string)

//go:wasmimport hibernal:workflow/run@0.1.0 checkpoint
func hostCheckpoint()

//go:wasmimport hibernal:workflow/run@0.1.0 set-deadline
func hostSetDeadline(after string, area abi.Area)

//go:wasmimport hibernal:workflow/run@0.1.0 handover
func hostHandover(input string, area abi.Area)
