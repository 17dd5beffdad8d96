package hibernal

import (
	"context"
	"time"

	"hibernal/internal/abi"
	"hibernal/internal/poll"
)

// A Condition is something to wait for. Its time counts from when it was made.
//
// If the host refuses to make or change it, Wait gives that error.
// Close one that is not waited for, such as the loser of a select.
type Condition struct {
	handle   handle
	pollable poll.Pollable
	done     chan struct{}
	refused  bool
	wanted   bool // Something has waited for it, or means to.
	kept     bool // The handle outlives the wait.
	ended    bool
	outcome  Outcome
	err      error
}

func refused(err error) *Condition { return &Condition{refused: true, ended: true, err: err} }

// newCondition calls a host function that gives a result<condition, error>.
func newCondition(call func(abi.Area)) *Condition {
	return abi.Call(call, func(v abi.Value) *Condition {
		if err := liftRefusal(v); err != nil {
			return refused(err)
		}
		return liftCondition(v + 4)
	})
}

func liftCondition(v abi.Value) *Condition {
	made := abi.Load[handle](v)
	return &Condition{handle: made, pollable: hostSubscribe(made)}
}

// Wait blocks until the condition is met. Later calls give the same answer.
func (c *Condition) Wait() (Outcome, error) { return c.WaitContext(context.Background()) }

// WaitContext is Wait, but closes the condition if ctx ends first.
func (c *Condition) WaitContext(ctx context.Context) (Outcome, error) {
	c.wanted = true
	// Asked again after each wake: a goroutine that ran first may have taken the message.
	for alone := false; !c.ended; {
		if err := ctx.Err(); err != nil {
			c.end(Outcome{}, err)
		} else if alone || c.pollable.Ready() {
			c.take()
		} else {
			watcher := c.pollable.Watch(true)
			select {
			case <-watcher.Woken:
				alone = watcher.Alone
			case <-ctx.Done():
			}
		}
	}
	return c.outcome, c.err
}

func (c *Condition) take() {
	var err error
	outcome := abi.Call(func(area abi.Area) { hostWait(c.handle, area) }, func(v abi.Value) Outcome {
		if v.Tag() == 0 {
			return liftOutcome(v + 8)
		}
		err = liftError(v + 8)
		return Outcome{}
	})
	c.end(outcome, err)
}

// Done is for select. It is closed once Wait would return, and takes no message itself.
func (c *Condition) Done() <-chan struct{} {
	c.wanted = true
	if c.done == nil && c.ended {
		c.done = make(chan struct{})
		close(c.done)
	} else if c.done == nil {
		c.done = c.pollable.Watch(false).Woken
	}
	return c.done
}

// Close drops the condition, so that it takes no message. After Wait it only undoes Keep.
func (c *Condition) Close() {
	c.end(Outcome{}, &Error{Code: "cancelled", Message: "the condition was closed"})
	if c.kept {
		c.kept = false
		hostConditionDrop(c.handle)
	}
}

func (c *Condition) end(outcome Outcome, err error) {
	if c.ended {
		return
	}
	c.ended, c.outcome, c.err = true, outcome, err
	c.pollable.Drop()
	if !c.kept {
		hostConditionDrop(c.handle)
	}
}

func (c *Condition) change(call func(abi.Area)) *Condition {
	if !c.ended {
		if err := abi.Call(call, liftRefusal); err != nil {
			c.refused = true
			c.end(Outcome{}, err)
		}
	}
	return c
}

// Timeout ends the wait with the error "timed-out" after this long.
func (c *Condition) Timeout(after time.Duration) *Condition {
	return c.change(func(area abi.Area) { hostTimeout(c.handle, durationText(after), area) })
}

// TimeoutAt is Timeout, at a time that Until can read.
func (c *Condition) TimeoutAt(when string) *Condition {
	return c.change(func(area abi.Area) { hostTimeoutAt(c.handle, when, area) })
}

// ContinueOnTimeout makes a timeout an outcome, with fallback as its data unless that is nil.
func (c *Condition) ContinueOnTimeout(fallback any) *Condition {
	data, err := marshal(fallback)
	if err != nil {
		c.Close()
		return refused(err)
	}
	return c.change(func(area abi.Area) { hostContinueOnTimeout(c.handle, fallback != nil, data, area) })
}
