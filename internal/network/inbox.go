package network

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
)

// deliverySize is about how many bytes of messages make one chunk.
const deliverySize = 256 << 10

// inbox takes messages from a library's goroutines to Receive. A full one makes them wait.
type inbox[T any] struct {
	queue chan T
	alive context.Context
	fail  context.CancelCauseFunc // ends the link
}

func newInbox[T any](size int) *inbox[T] {
	alive, fail := context.WithCancelCause(context.Background())
	return &inbox[T]{make(chan T, size), alive, fail}
}

func (in *inbox[T]) put(message T) {
	select {
	case in.queue <- message:
	case <-in.alive.Done():
	}
}

// take waits for a message and returns those that have come, before any failure.
func (in *inbox[T]) take(ctx context.Context, size func(T) int) (messages []T, err error) {
	if len(in.queue) == 0 {
		select {
		case m := <-in.queue:
			messages = append(messages, m)
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-in.alive.Done():
			err = context.Cause(in.alive)
		}
	}
	for total := 0; total < deliverySize && len(in.queue) > 0; {
		m := <-in.queue
		messages, total, err = append(messages, m), total+size(m)+1, nil
	}
	return messages, err
}

// withTopic returns a message as a JSON object that has the topic in a column, unless that
// is "". What is no object becomes the column value.
func withTopic(message []byte, column, topic string) []byte {
	body := bytes.TrimSpace(message)
	if column == "" || len(body) == 0 {
		return message
	}
	head, _ := json.Marshal(map[string]string{column: topic}) // strings do not fail
	head = head[:len(head)-1]
	if rest, ok := bytes.CutPrefix(body, []byte("{")); ok {
		if !bytes.HasPrefix(bytes.TrimSpace(rest), []byte("}")) {
			head = append(head, ',')
		}
		return append(head, rest...)
	}
	if !json.Valid(body) {
		body, _ = json.Marshal(string(body))
	}
	return fmt.Appendf(head, `,"value":%s}`, body)
}
