package op

import "github.com/riffledb/riffle/internal/batch"

// queue is a first-in, first-out list that can also be taken from at its back.
type queue[T any] struct {
	items []T
	head  int
}

func (q *queue[T]) all() []T { return q.items[q.head:] }
func (q *queue[T]) len() int { return len(q.items) - q.head }
func (q *queue[T]) front() T { return q.items[q.head] }
func (q *queue[T]) back() T  { return q.items[len(q.items)-1] }

func (q *queue[T]) push(x T) {
	q.compact()
	q.items = append(q.items, x)
}

// reserve makes room to append n more to items.
func (q *queue[T]) reserve(n int) {
	q.compact()
	q.items = batch.Reserve(q.items, n)
}

func (q *queue[T]) compact() {
	if q.head > 0 && q.head >= q.len() {
		n := copy(q.items, q.all())
		clear(q.items[n:])
		q.items, q.head = q.items[:n], 0
	}
}

func (q *queue[T]) pop() (x T) {
	x, q.items[q.head] = q.items[q.head], x
	q.head++
	return x
}

func (q *queue[T]) popBack() (x T) {
	last := len(q.items) - 1
	x, q.items[last] = q.items[last], x
	q.items = q.items[:last]
	return x
}

// pushAll pushes xs, of which there is at least one.
func (q *queue[T]) pushAll(xs []T) {
	q.push(xs[0])
	q.items = append(batch.Reserve(q.items, len(xs)), xs[1:]...)
}
