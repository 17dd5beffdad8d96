package fetch

import (
	"hibernal/internal/abi"
	"hibernal/internal/poll"
)

type handle uint32

//go:wasmimport wasi:http/types@0.2.12 [constructor]fields
func newFields() handle

//go:wasmimport wasi:http/types@0.2.12 [method]fields.append
func fieldsAppend(fields handle, name, value string, area abi.Area)

//go:wasmimport wasi:http/types@0.2.12 [method]fields.entries
func fieldsEntries(fields handle, area abi.Area)

//go:wasmimport wasi:http/types@0.2.12 [resource-drop]fields
func dropFields(fields handle)

//go:wasmimport wasi:http/types@0.2.12 [constructor]outgoing-request
func newRequest(fields handle) handle

//go:wasmimport wasi:http/types@0.2.12 [method]outgoing-request.set-method
func setMethod(request handle, tag uint32, other string) (refused bool)

//go:wasmimport wasi:http/types@0.2.12 [method]outgoing-request.set-scheme
func setScheme(request handle, some bool, tag uint32, other string) (refused bool)

//go:wasmimport wasi:http/types@0.2.12 [method]outgoing-request.set-authority
func setAuthority(request handle, some bool, authority string) (refused bool)

//go:wasmimport wasi:http/types@0.2.12 [method]outgoing-request.set-path-with-query
func setPath(request handle, some bool, path string) (refused bool)

//go:wasmimport wasi:http/types@0.2.12 [method]outgoing-request.body
func requestBody(request handle, area abi.Area)

//go:wasmimport wasi:http/types@0.2.12 [resource-drop]outgoing-request
func dropRequest(request handle)

//go:wasmimport wasi:http/outgoing-handler@0.2.12 handle
func handleRequest(request handle, hasOptions bool, options handle, area abi.Area)

//go:wasmimport wasi:http/types@0.2.12 [method]outgoing-body.write
func bodyWrite(body handle, area abi.Area)

//go:wasmimport wasi:http/types@0.2.12 [static]outgoing-body.finish
func bodyFinish(body handle, hasTrailers bool, trailers handle, area abi.Area)

//go:wasmimport wasi:http/types@0.2.12 [resource-drop]outgoing-body
func dropOutgoingBody(body handle)

//go:wasmimport wasi:http/types@0.2.12 [method]future-incoming-response.subscribe
func futureSubscribe(future handle) poll.Pollable

//go:wasmimport wasi:http/types@0.2.12 [method]future-incoming-response.get
func futureGet(future handle, area abi.Area)

//go:wasmimport wasi:http/types@0.2.12 [resource-drop]future-incoming-response
func dropFuture(future handle)

//go:wasmimport wasi:http/types@0.2.12 [method]incoming-response.status
func responseStatus(response handle) uint32

//go:wasmimport wasi:http/types@0.2.12 [method]incoming-response.headers
func responseHeaders(response handle) handle

//go:wasmimport wasi:http/types@0.2.12 [method]incoming-response.consume
func responseConsume(response handle, area abi.Area)

//go:wasmimport wasi:http/types@0.2.12 [resource-drop]incoming-response
func dropResponse(response handle)

//go:wasmimport wasi:http/types@0.2.12 [method]incoming-body.stream
func bodyStream(body handle, area abi.Area)

//go:wasmimport wasi:http/types@0.2.12 [resource-drop]incoming-body
func dropIncomingBody(body handle)

//go:wasmimport wasi:io/streams@0.2.12 [method]output-stream.blocking-write-and-flush
func streamWrite(stream handle, content string, area abi.Area)

//go:wasmimport wasi:io/streams@0.2.12 [resource-drop]output-stream
func dropOutputStream(stream handle)

//go:wasmimport wasi:io/streams@0.2.12 [method]input-stream.read
func streamRead(stream handle, most uint64, area abi.Area)

//go:wasmimport wasi:io/streams@0.2.12 [method]input-stream.subscribe
func streamSubscribe(stream handle) poll.Pollable

//go:wasmimport wasi:io/streams@0.2.12 [resource-drop]input-stream
func dropInputStream(stream handle)

//go:wasmimport wasi:io/error@0.2.12 [method]error.to-debug-string
func errorText(cause handle, area abi.Area)

//go:wasmimport wasi:io/error@0.2.12 [resource-drop]error
func dropError(cause handle)
