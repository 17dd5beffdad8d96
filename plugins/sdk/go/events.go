package hibernal

import "hibernal/internal/abi"

// emit gives a refusal at once, since nothing may ever wait for the condition.
func emit(data any, call func(text string, area abi.Area)) (*Condition, error) {
	text, err := marshal(data)
	if err != nil {
		return nil, err
	}
	c := newCondition(func(area abi.Area) { call(text, area) })
	if c.refused {
		return nil, c.err
	}
	return ignorable(c), nil
}

// Publish sends an event when the run next commits. An empty key is none. The condition may be
// ignored. Its data says what the event did: runs started, resumed, kept for, cancelled.
func Publish(name, key string, data any) (*Condition, error) {
	return emit(data, func(text string, area abi.Area) { hostPublish(name, key != "", key, text, area) })
}

// SendSignal signals another run when this one next commits. The condition may be ignored.
// Its data is that run's reply, or else its error is "refused".
func SendSignal(run, name string, payload any) (*Condition, error) {
	return emit(payload, func(text string, area abi.Area) { hostSendSignal(run, name, text, area) })
}

// ReportReceipt passes on what a provider's own webhook said. The condition is as for [Publish].
func ReportReceipt(messageID, kind string, data any) (*Condition, error) {
	return emit(data, func(text string, area abi.Area) { hostReportReceipt(messageID, kind, text, area) })
}
