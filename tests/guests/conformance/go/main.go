// See ../README.md for each case's input and output.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"
	"time"

	"hibernal"
	"hibernal/fetch"
)

type input struct {
	Case, URL, Pause, Workflow string
	Count                      int
	Retryable                  bool
}

type object = map[string]any

func main() { hibernal.Run(run) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wait(length string) { must(hibernal.Pause(length).Wait()) }

func runInput() (in input) {
	must(0, json.Unmarshal(hibernal.Input(), &in))
	return in
}

func run(in input) (object, error) {
	switch in.Case {
	case "scenario":
		return scenario(in.URL, in.Pause), nil
	case "fail":
		wait(in.Pause)
		fmt.Println("failing")
		return nil, outer(in.Retryable)
	case "concurrent":
		return concurrent(in.Pause), nil
	case "api":
		return api(), nil
	case "server":
		return serverParent(in.Workflow), nil
	case "server-child":
		return serverChild(), nil
	case "cancelled":
		return nil, cancelled()
	case "handover":
		wait(in.Pause)
		fmt.Println("handing over")
		return nil, hibernal.Handover(object{"case": "handed-over", "count": 7})
	case "handed-over":
		return object{"handed_over": runInput().Count}, nil
	case "parks":
		for range in.Count {
			wait(in.Pause)
		}
		return object{"parks": in.Count}, nil
	}
	return nil, fmt.Errorf("no such case: %s", in.Case)
}

func recurse(depth int, length string) int {
	if depth == 0 {
		return 0
	}
	below := recurse(depth-1, length)
	wait(length)
	return depth + below
}

func squares(length string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := 1; n <= 3; n++ {
			wait(length)
			if !yield(n * n) {
				return
			}
		}
	}
}

func guarded(length string) (cleanups int) {
	defer func() {
		caught := recover()
		wait(length)
		fmt.Println("caught", caught)
	}()
	defer func() {
		cleanups++
		fmt.Println("cleanup")
	}()
	fmt.Println("try")
	wait(length)
	panic("boom")
}

func text(response *fetch.Response) string {
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

func scenario(url, length string) object {
	// The body stays unread across every pause.
	got := must(fetch.Get(context.Background(), url))
	fmt.Println("get", got.Status)
	total := 0
	for lap := 1; lap <= 3; lap++ {
		wait(length)
		total += lap
		fmt.Println("loop", lap)
	}
	below := recurse(3, length)
	total += below
	fmt.Println("recursion", below)
	for square := range squares(length) {
		total += square
		fmt.Println("generator", square)
	}
	cleanups := guarded(length)
	body := must(json.Marshal(object{"total": total}))
	posted := must(fetch.Post(context.Background(), url, "application/json", body))
	fmt.Println("post", posted.Status)
	return object{"get": text(got), "post": text(posted), "total": total, "cleanups": cleanups}
}

func outer(retryable bool) error { return middle(retryable) }

func middle(retryable bool) error { return inner(retryable) }

func inner(retryable bool) error {
	if retryable {
		return hibernal.Retryable(hibernal.Errorf("the order is lost"))
	}
	panic("the order is lost")
}

func race(length string) string {
	signal, timer := hibernal.Signal("go"), hibernal.Pause(length)
	defer signal.Close()
	defer timer.Close()
	select {
	case <-signal.Done():
		must(signal.Wait())
		return "signal"
	case <-timer.Done():
		return "pause"
	}
}

func concurrent(length string) object {
	winner := race(length)
	fmt.Println("race", winner)

	const unit = 300 * time.Millisecond
	woke := make(chan int)
	for _, units := range []int{3, 1, 2} {
		go func() {
			if units == 1 {
				time.Sleep(unit)
			} else {
				must(hibernal.Pause(time.Duration(units) * unit).Wait())
			}
			woke <- units
		}()
	}
	var order []int
	for range 3 {
		units := <-woke
		fmt.Println("woke", units)
		order = append(order, units)
	}

	fmt.Println("waiting")
	var payload json.RawMessage
	var both sync.WaitGroup
	both.Go(func() { payload = must(hibernal.Signal("go").Wait()).Data })
	both.Go(func() { wait(length) })
	both.Wait()
	return object{"race": winner, "order": order, "payload": payload}
}

func wasDue(condition *hibernal.Condition) bool {
	outcome := must(condition.Wait())
	due := !outcome.Target.IsZero() && !outcome.Target.After(outcome.ResumedAt)
	return due && outcome.Waited >= 10*time.Millisecond && outcome.Data == nil
}

func errorCode(condition *hibernal.Condition) string {
	_, err := condition.Wait()
	if refusal, ok := errors.AsType[*hibernal.Error](err); ok {
		return refusal.Code
	}
	return ""
}

func api() object {
	hibernal.Log(hibernal.LevelInfo, "api")
	hibernal.Checkpoint()
	must(0, hibernal.SetDeadline("30d"))
	first, again := hibernal.IdempotencyKey("a"), hibernal.IdempotencyKey("a")
	pauses := []bool{
		wasDue(hibernal.Pause(10 * time.Millisecond)),
		wasDue(hibernal.PauseAmount(0.01, "seconds")),
		wasDue(hibernal.PauseRandom("10ms", "20ms")),
	}
	moved := must(hibernal.Until("2020-01-01 00:00",
		hibernal.Zone("Europe/Paris"), hibernal.Modifiers("+1h"), hibernal.TZOffset("60")).Wait())
	morning := hibernal.AtTime("09:00", hibernal.Zone("UTC"), hibernal.BusinessDay())
	soon := time.Now().Add(300 * time.Millisecond).Format(time.RFC3339Nano)
	late := must(hibernal.Signal("never").TimeoutAt(soon).ContinueOnTimeout(7).Wait())
	if !late.TimedOut {
		late.Data = nil
	}
	return object{
		"id":      hibernal.RunID(),
		"input":   runInput().Case,
		"keys":    first == again && first != hibernal.IdempotencyKey("b"),
		"pauses":  pauses,
		"until":   moved.Target.UnixMilli(),
		"at_time": errorCode(morning.Timeout(10 * time.Millisecond)),
		"default": late.Data,
		"any":     must(hibernal.Any("1h", hibernal.Signal("never"), hibernal.Pause("10ms")).Wait()).Met,
		"all":     must(hibernal.All(time.Hour, hibernal.Pause("20ms"), hibernal.Pause("10ms")).Wait()).Met,
		"refused": errorCode(hibernal.Pause("soon")),
	}
}
