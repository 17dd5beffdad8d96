// Package nethttp makes net/http's client work in a step. Importing it sets
// http.DefaultTransport:
//
//	import _ "hibernal/nethttp"
package nethttp

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"hibernal/fetch"
)

func init() { http.DefaultTransport = Transport{} }

// Transport is an http.RoundTripper over wasi:http. The host does TLS.
type Transport struct{}

// RoundTrip reads the whole of the request's body before it sends it.
func (Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		defer request.Body.Close()
		var err error
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	response, err := fetch.Do(request.Context(), fetch.Request{
		Method: cmp.Or(request.Method, http.MethodGet),
		URL:    request.URL.String(),
		Header: request.Header,
		Body:   body,
	})
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	for name, values := range response.Header {
		header[http.CanonicalHeaderKey(name)] = values
	}
	length, err := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	if err != nil {
		length = -1
	}
	return &http.Response{
		Status:        fmt.Sprintf("%d %s", response.Status, http.StatusText(response.Status)),
		StatusCode:    response.Status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        header,
		Body:          response.Body,
		ContentLength: length,
		Request:       request,
	}, nil
}
