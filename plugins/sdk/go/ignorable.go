package hibernal

import "sync"

// The condition of a publish or a send is often ignored, and a collection may be years away.
// So only the newest are kept for a caller who may yet wait for them.
var ignorables struct {
	sync.Mutex
	newest [1000]*Condition
	next   int
}

func ignorable(c *Condition) *Condition {
	ignorables.Lock()
	defer ignorables.Unlock()
	if oldest := ignorables.newest[ignorables.next]; oldest != nil && !oldest.wanted {
		oldest.end(Outcome{}, &Error{
			Code:    "cancelled",
			Message: "nothing waited for this condition for too long; call Keep on it",
		})
	}
	ignorables.newest[ignorables.next] = c
	ignorables.next = (ignorables.next + 1) % len(ignorables.newest)
	return c
}
