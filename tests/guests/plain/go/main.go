// A command with no SDK. Input is on stdin, and output on stdout.
//
// {"seconds": n} sleeps for n, then for 3n, n and 2n at once. It gives
// {"random": number, "wall": seconds, "monotonic": seconds, "order": [1, 2, 3]},
// where the times cover the first sleep only.
//
// {"compute": rounds} gives {"checksum": integer}.
package main

import (
	"encoding/json"
	"hash/crc32"
	"log"
	"math/rand/v2"
	"os"
	"sort"
	"strconv"
	"time"
)

type item struct {
	Name  string
	Score uint32
}

func compute(rounds int) uint32 {
	seed, checksum := uint32(1), uint32(0)
	for range rounds {
		items := make([]item, 500)
		totals := map[string]uint32{}
		for i := range items {
			seed = seed*1664525 + 1013904223
			items[i] = item{"item-" + strconv.Itoa(int(seed%97)), seed}
			totals[items[i].Name] += seed
		}
		sort.Slice(items, func(a, b int) bool { return items[a].Score < items[b].Score })
		text, err := json.Marshal(items)
		check(err)
		check(json.Unmarshal(text, &items))
		checksum = checksum*31 + crc32.ChecksumIEEE(text) + totals[items[0].Name]
	}
	return checksum
}

func wakeOrder(unit time.Duration) []int {
	sleeper := func(units int) <-chan int {
		woke := make(chan int)
		go func() {
			time.Sleep(time.Duration(units) * unit)
			woke <- units
		}()
		return woke
	}
	long, short, middle := sleeper(3), sleeper(1), sleeper(2)
	var order []int
	for range 3 {
		select {
		case units := <-long:
			order = append(order, units)
		case units := <-short:
			order = append(order, units)
		case units := <-middle:
			order = append(order, units)
		}
	}
	return order
}

func sleep(length time.Duration) map[string]any {
	drawn, start := rand.Float64(), time.Now()
	time.Sleep(length)
	end := time.Now()
	return map[string]any{
		"random":    drawn,
		"wall":      end.Round(0).Sub(start.Round(0)).Seconds(),
		"monotonic": end.Sub(start).Seconds(),
		"order":     wakeOrder(length),
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	var input struct {
		Seconds float64
		Compute *int
	}
	check(json.NewDecoder(os.Stdin).Decode(&input))
	output := json.NewEncoder(os.Stdout)
	if input.Compute != nil {
		check(output.Encode(map[string]uint32{"checksum": compute(*input.Compute)}))
		return
	}
	check(output.Encode(sleep(time.Duration(input.Seconds * float64(time.Second)))))
}
