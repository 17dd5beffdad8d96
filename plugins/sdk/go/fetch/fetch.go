// Package fetch is a small HTTP client over wasi:http. It does not follow redirects.
//
// Package nethttp gives net/http on top of it, for a component several times the size.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"hibernal/internal/abi"
	"hibernal/internal/poll"
)

// Request is sent whole.
type Request struct {
	Method string
	URL    string
	Header map[string][]string
	Body   []byte
}

// Response has header names in lower case. The caller closes its Body.
type Response struct {
	Status int
	Header map[string][]string
	Body   io.ReadCloser
}

// Get sends a GET.
func Get(ctx context.Context, url string) (*Response, error) {
	return Do(ctx, Request{Method: "GET", URL: url})
}

// Post sends a POST.
func Post(ctx context.Context, url, contentType string, body []byte) (*Response, error) {
	return Do(ctx, Request{"POST", url, map[string][]string{"content-type": {contentType}}, body})
}

// Do sends a request, and blocks its goroutine until the response's headers have come.
func Do(ctx context.Context, request Request) (*Response, error) {
	response, err := exchange(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", request.Method, request.URL, err)
	}
	return response, nil
}

func exchange(ctx context.Context, request Request) (*Response, error) {
	outgoing, err := describe(request)
	if err != nil {
		return nil, err
	}
	body := child(requestBody, outgoing)
	future, err := handleOrErrorCode(8, func(area abi.Area) { handleRequest(outgoing, false, 0, area) })
	if err != nil {
		dropOutgoingBody(body)
		return nil, err
	}
	defer dropFuture(future)
	if err := send(body, request.Body); err != nil {
		return nil, err
	}
	if err := await(ctx, futureSubscribe(future)); err != nil {
		return nil, err
	}
	incoming, err := handleOrErrorCode(24, func(area abi.Area) { futureGet(future, area) })
	if err != nil {
		return nil, err
	}
	return &Response{int(responseStatus(incoming)), headers(incoming), newBody(ctx, incoming)}, nil
}

// These are in the order of wasi:http's variants.
var (
	methods = []string{"GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"}
	schemes = []string{"http", "https"}
)

func tag(cases []string, name string) uint32 {
	if position := slices.Index(cases, name); position >= 0 {
		return uint32(position)
	}
	return uint32(len(cases))
}

func describe(request Request) (handle, error) {
	target, err := url.Parse(request.URL)
	if err != nil {
		return 0, err
	}
	fields := newFields()
	for name, values := range request.Header {
		for _, value := range values {
			add := func(area abi.Area) { fieldsAppend(fields, name, value, area) }
			if abi.Call(add, abi.Value.Tag) != 0 {
				dropFields(fields)
				return 0, fmt.Errorf("the header %q is invalid or forbidden", name)
			}
		}
	}
	outgoing := newRequest(fields)
	if setMethod(outgoing, tag(methods, request.Method), request.Method) ||
		setScheme(outgoing, true, tag(schemes, target.Scheme), target.Scheme) ||
		setAuthority(outgoing, true, target.Host) ||
		setPath(outgoing, true, target.RequestURI()) {
		dropRequest(outgoing)
		return 0, errors.New("the method or the URL is invalid")
	}
	return outgoing, nil
}

func headers(response handle) map[string][]string {
	fields := responseHeaders(response)
	defer dropFields(fields)
	entries := abi.Call(func(area abi.Area) { fieldsEntries(fields, area) }, func(v abi.Value) [][2]string {
		return abi.List(v, 16, func(v abi.Value) [2]string { return [2]string{v.Text(), (v + 8).Text()} })
	})
	header := map[string][]string{}
	for _, entry := range entries {
		name := strings.ToLower(entry[0])
		header[name] = append(header[name], entry[1])
	}
	return header
}

// child calls a method that gives a resource, and fails only if it is called twice.
func child(method func(handle, abi.Area), parent handle) handle {
	return abi.Call(
		func(area abi.Area) { method(parent, area) },
		func(v abi.Value) handle { return abi.Load[handle](v + 4) })
}

// handleOrErrorCode lifts a result<own, error-code> whose payload is at this offset.
func handleOrErrorCode(payload abi.Value, call func(abi.Area)) (made handle, err error) {
	err = abi.Call(call, func(v abi.Value) error {
		if (v + payload - 8).Tag() == 1 {
			return liftErrorCode(v + payload)
		}
		made = abi.Load[handle](v + payload)
		return nil
	})
	return made, err
}

// await takes over the pollable.
func await(ctx context.Context, pollable poll.Pollable) error {
	defer pollable.Drop()
	select {
	case <-pollable.Watch(false).Woken:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
