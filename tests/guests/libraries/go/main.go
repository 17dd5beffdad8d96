// Uses net/http's own client, with a pause between the headers and the body.
//
// It takes {"url": ..., "seconds": n}, POSTs "ping" to url, and gives
// {"status": 200, "body": text}.
package main

import (
	"io"
	"net/http"
	"strings"
	"time"

	"hibernal"
	_ "hibernal/nethttp"
)

type input struct {
	URL     string
	Seconds float64
}

func run(in input) (map[string]any, error) {
	response, err := http.Post(in.URL, "text/plain", strings.NewReader("ping"))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	time.Sleep(time.Duration(in.Seconds * float64(time.Second)))
	body, err := io.ReadAll(response.Body)
	return map[string]any{"status": response.StatusCode, "body": string(body)}, err
}

func main() { hibernal.Run(run) }
