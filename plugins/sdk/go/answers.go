package hibernal

import "hibernal/internal/abi"

// Keep holds the condition, even after Wait, until Reply, Refuse or Close.
func (c *Condition) Keep() *Condition {
	if !c.ended {
		c.wanted, c.kept = true, true
	}
	return c
}

// Reply answers the sender of the signal, or the caller of the link, that met a kept condition.
// The answer leaves when the run next commits.
func (c *Condition) Reply(answer any) error {
	text, err := marshal(answer)
	if err != nil {
		return err
	}
	return c.answer(hostReply, text)
}

// Refuse tells that sender no.
func (c *Condition) Refuse(reason string) error { return c.answer(hostRefuse, reason) }

func (c *Condition) answer(send func(handle, string, abi.Area), text string) error {
	if c.ended && !c.kept {
		return &Error{Code: "ended", Message: "to answer a condition, once, call Keep before Wait"}
	}
	err := abi.Call(func(area abi.Area) { send(c.handle, text, area) }, liftRefusal)
	if err == nil {
		c.Close()
	}
	return err
}
