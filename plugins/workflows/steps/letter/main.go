// Writes the text of a reminder.
package main

import (
	"fmt"

	"hibernal"
)

type input struct {
	Name      string `json:"name"`
	Cents     int64  `json:"cents"`
	Reference string `json:"reference"`
}

func run(in input) (string, error) {
	const letter = "Dear %s,\n\n%d.%02d is still open. Please pay it with the reference %s.\n"
	return fmt.Sprintf(letter, in.Name, in.Cents/100, in.Cents%100, in.Reference), nil
}

func main() { hibernal.Run(run) }
