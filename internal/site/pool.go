package site

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// freeSubject is where a miner says, every so often, its name and how many tasks it can take at once.
const freeSubject = "riffle.free"

// A task is work on some blocks. It changes nothing, so it may be done again if its miner is lost.
type task struct {
	request
	body  []byte // of the request, and then of the reply
	miner string // the one that has read the blocks before, and then the one that did the task
	reply *reply // nil if no miner did it
	done  chan struct{}

	take  func(body []byte) error // takes the result of a miner
	alone func() error            // does the task in the site's own process
}

// A pool is the miners of a site and the tasks that wait for them. A miner that is free takes
// a task whose blocks it has read before if there is one, and otherwise any.
type pool struct {
	*link

	mu     sync.Mutex
	queued sync.Cond
	queue  []*task
	miners map[string]*poolMiner
}

type poolMiner struct {
	name  string
	heard time.Time
	told  sync.Map // the ids of the queries that it knows
	idle  int      // its threads that wait for a task
}

func (p *pool) open() error {
	p.miners, p.queued.L = map[string]*poolMiner{}, &p.mu
	if err := p.link.open(); err != nil {
		return err
	}
	p.tasks.Go(func() {
		for alive := true; alive; {
			alive = sleep(p.ctx, silence/4, nil)
			p.dismiss(func(m *poolMiner) bool { return !alive || time.Since(m.heard) > silence })
		}
	})
	_, err := p.conn.Subscribe(freeSubject, p.hear)
	return err
}

func (p *pool) hear(message *nats.Msg) {
	name, count, _ := strings.Cut(string(message.Data), " ")
	threads, _ := strconv.Atoi(count)
	if threads <= 0 || checkName(name) != nil {
		p.dismiss(func(m *poolMiner) bool { return m.name == name })
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.miners[name]
	if m == nil && p.ctx.Err() == nil {
		m = &poolMiner{name: name}
		p.miners[name] = m
		for range min(threads, mostTasks) {
			p.tasks.Go(func() { p.serve(m) })
		}
	}
	if m != nil {
		m.heard = time.Now()
	}
}

func (p *pool) size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.miners)
}

// dismiss forgets some miners. If none is left, the tasks that wait end undone.
func (p *pool) dismiss(which func(*poolMiner) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, m := range p.miners {
		if which(m) {
			delete(p.miners, name)
		}
	}
	if len(p.miners) == 0 {
		for _, t := range p.queue {
			close(t.done)
		}
		p.queue = nil
	}
	p.queued.Broadcast()
}

// offer queues tasks.
func (p *pool) offer(tasks ...*task) {
	p.mu.Lock()
	p.queue = append(p.queue, tasks...)
	p.mu.Unlock()
	p.dismiss(func(*poolMiner) bool { return false })
}

// do waits until each task has been done by a miner or given up.
func (p *pool) do(ctx context.Context, tasks []*task) error {
	for _, t := range tasks {
		t.done = make(chan struct{})
	}
	p.offer(tasks...)
	for _, t := range tasks {
		select {
		case <-t.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// next waits for a task for a miner, and returns nil once that has been dismissed.
func (p *pool) next(m *poolMiner) *task {
	p.mu.Lock()
	defer p.mu.Unlock()
	for ; p.miners[m.name] == m; p.queued.Wait() {
		at := slices.IndexFunc(p.queue, func(t *task) bool { return t.miner == m.name })
		if at < 0 {
			at = slices.IndexFunc(p.queue, func(t *task) bool { return p.miners[t.miner] == nil })
		}
		if at < 0 { // it takes another's only if that one is busy
			at = slices.IndexFunc(p.queue, func(t *task) bool { return p.miners[t.miner].idle == 0 })
		}
		if at >= 0 {
			t := p.queue[at]
			p.queue, m.idle = slices.Delete(p.queue, at, at+1), m.idle-1
			p.queued.Broadcast()
			return t
		}
	}
	return nil
}

// serve brings tasks to one thread of a miner.
func (p *pool) serve(m *poolMiner) {
	for {
		p.mu.Lock()
		m.idle++
		p.mu.Unlock()
		t := p.next(m)
		if t == nil {
			return
		}
		start, ask := time.Now(), t.request
		if _, told := m.told.Load(ask.Query); told {
			ask.Define = nil
		}
		r, body, err := p.call(p.ctx, m.name, &ask, t.body)
		if errors.Is(err, errSilent) {
			p.dismiss(func(other *poolMiner) bool { return other == m })
			p.offer(t)
			return
		}
		// After any other failure the site tries for itself, and so learns whether the task is at fault.
		if err != nil {
			m.told.Delete(ask.Query)
		} else {
			m.told.Store(ask.Query, true)
			r.Cost.add(cost{Overhead: time.Since(start) - r.Took, Bytes: r.bytes})
			t.reply, t.body, t.miner = r, body, m.name
		}
		close(t.done)
	}
}
