package main

import (
	"cmp"
	"time"

	"hibernal"
)

type input struct {
	Name string `json:"name"`
}

func run(in input) (map[string]any, error) {
	name := cmp.Or(in.Name, "world")
	var laps []int
	for lap := 1; lap <= 2; lap++ {
		// The run is saved here, with name and laps, and holds no memory until it wakes.
		if _, err := hibernal.Pause(time.Second).Wait(); err != nil {
			return nil, err
		}
		laps = append(laps, lap)
	}
	return map[string]any{"greeting": "Hello, " + name + "!", "laps": laps}, nil
}

func main() { hibernal.Run(run) }
