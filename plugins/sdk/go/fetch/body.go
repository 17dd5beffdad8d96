package fetch

import (
	"context"
	"io/fs"
	"slices"

	"hibernal/internal/abi"
)

// writeBytes is the most that WASI takes in one blocking write.
const writeBytes = 4096

// send takes over the body.
func send(body handle, content []byte) error {
	stream := child(bodyWrite, body)
	for chunk := range slices.Chunk(content, writeBytes) {
		write := func(area abi.Area) { streamWrite(stream, string(chunk), area) }
		if err := abi.Call(write, liftStreamError).resolve(); err != nil {
			dropOutputStream(stream)
			dropOutgoingBody(body)
			return err
		}
	}
	dropOutputStream(stream)
	_, err := handleOrErrorCode(8, func(area abi.Area) { bodyFinish(body, false, 0, area) })
	return err
}

type incomingBody struct {
	ctx                    context.Context
	response, body, stream handle
	closed                 bool
}

func newBody(ctx context.Context, response handle) *incomingBody {
	body := child(responseConsume, response)
	return &incomingBody{ctx: ctx, response: response, body: body, stream: child(bodyStream, body)}
}

func (b *incomingBody) Read(buffer []byte) (count int, err error) {
	for !b.closed {
		read := func(area abi.Area) { streamRead(b.stream, uint64(len(buffer)), area) }
		err = abi.Call(read, func(v abi.Value) streamError {
			if v.Tag() == 0 {
				count = copy(buffer, (v + 4).View())
			}
			return liftStreamError(v)
		}).resolve()
		if count > 0 || err != nil || len(buffer) == 0 {
			return count, err
		}
		if err := await(b.ctx, streamSubscribe(b.stream)); err != nil {
			return 0, err
		}
	}
	return 0, fs.ErrClosed
}

func (b *incomingBody) Close() error {
	if !b.closed {
		b.closed = true
		dropInputStream(b.stream)
		dropIncomingBody(b.body)
		dropResponse(b.response)
	}
	return nil
}
