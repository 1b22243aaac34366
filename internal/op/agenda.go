package op

// agenda gives out values in the order of their times. Those that are pushed in
// order, as most are, cost constant time.
type agenda[T any] struct {
	sorted queue[timed[T]]
	heap   []timed[T]
}

type timed[T any] struct {
	at    int64
	value T
}

func (a *agenda[T]) len() int { return a.sorted.len() + len(a.heap) }

func (a *agenda[T]) push(at int64, value T) {
	x := timed[T]{at, value}
	if a.sorted.len() == 0 || a.sorted.back().at <= at {
		a.sorted.push(x)
		return
	}
	i := len(a.heap)
	a.heap = append(a.heap, x)
	for ; i > 0 && a.heap[(i-1)/2].at > at; i = (i - 1) / 2 {
		a.heap[i] = a.heap[(i-1)/2]
	}
	a.heap[i] = x
}

func (a *agenda[T]) inHeap() bool {
	return len(a.heap) > 0 && (a.sorted.len() == 0 || a.heap[0].at < a.sorted.front().at)
}

// first returns the earliest entry; there must be one.
func (a *agenda[T]) first() timed[T] {
	if a.inHeap() {
		return a.heap[0]
	}
	return a.sorted.front()
}

// pop removes the earliest entry and returns its value.
func (a *agenda[T]) pop() T {
	if !a.inHeap() {
		return a.sorted.pop().value
	}
	n := len(a.heap) - 1
	top, x := a.heap[0], a.heap[n]
	i := 0
	for child := 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && a.heap[child+1].at < a.heap[child].at {
			child++
		}
		if a.heap[child].at >= x.at {
			break
		}
		a.heap[i] = a.heap[child]
	}
	a.heap[i], a.heap[n] = x, timed[T]{}
	a.heap = a.heap[:n]
	return top.value
}
