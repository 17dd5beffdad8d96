package hibernal

import (
	"strconv"
	"time"
)

// Duration is a time.Duration, or text such as "250ms", "2h30m" or "1 day".
type Duration interface{ time.Duration | string }

// Moment is a time.Time, or text such as "tomorrow 9am".
type Moment interface{ time.Time | string }

func durationText[D Duration](length D) string {
	if exact, ok := any(length).(time.Duration); ok {
		ms := exact.Milliseconds()
		if exact%time.Millisecond > 0 {
			ms++
		}
		return strconv.FormatInt(ms, 10) + "ms"
	}
	return any(length).(string)
}

func momentText[M Moment](when M) string {
	if exact, ok := any(when).(time.Time); ok {
		return exact.Format(time.RFC3339Nano)
	}
	return any(when).(string)
}
