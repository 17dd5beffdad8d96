package hibernal

import (
	"maps"
	"slices"

	"hibernal/internal/abi"
)

// EventOptions narrow [Event]. An event that they turn down stays for other waits.
type EventOptions struct {
	// Key is matched in place of the run's business key.
	Key string
	// Fields maps the names that the data must have to "text", "number", "integer", "boolean",
	// "object", "list" or "any", with "?" after an optional one.
	Fields map[string]string
	// Filter is a Jinja expression such as "event.amount >= input.total".
	Filter string
}

// Event waits for one published after this run started, with its key or with none.
// The outcome's data is the event's. The options may be nil.
func Event(name string, options *EventOptions) *Condition {
	given, set := orZero(options), hostEventOptions()
	defer hostEventOptionsDrop(set)
	setText(hostEventKey, set, given.Key)
	for _, field := range slices.Sorted(maps.Keys(given.Fields)) {
		hostEventField(set, field, given.Fields[field])
	}
	setText(hostEventFilter, set, given.Filter)
	return newCondition(func(area abi.Area) { hostEvent(name, true, set, area) })
}

// Receipt waits for one of these types, or for any, for a message that this run sent or tracks.
// The data is {"message_id", "type", "data"}.
func Receipt(messageID string, types ...string) *Condition {
	return newCondition(func(area abi.Area) {
		abi.LendTexts(types, func(first *uint32) { hostReceipt(messageID, first, uint32(len(types)), area) })
	})
}

// Link waits for a use of the link that [CallbackLink], [ApprovalLink] or [FormLink] last minted
// under this name. A link works from the run's next commit, and an early use is kept.
func Link(name string) *Condition {
	return newCondition(func(area abi.Area) { hostLink(name, area) })
}

// Child waits for one child to end. The data is its result, or else the error is "child-failed".
func Child(id string) *Condition {
	return newCondition(func(area abi.Area) { hostChild(id, area) })
}

// ChildGroup waits for every child in a group to end.
// The data lists {"id", "status", "result", "failure"}.
func ChildGroup(group string) *Condition {
	return newCondition(func(area abi.Area) { hostChildren(group, area) })
}

// Variable waits for a version after this one, or after the present one if it is nil.
// The data decodes as a [Versioned].
func Variable(name string, afterVersion *uint64) *Condition {
	return newCondition(func(area abi.Area) {
		hostVariable(name, afterVersion != nil, orZero(afterVersion), area)
	})
}
