package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/window"
)

// A member is a site that shares the query's stream.
type member struct {
	name string
	status
	heard bool      // it has answered a poll, or failed to
	down  time.Time // since when it has not answered, or zero
	leave func()
	again chan struct{} // has its poll start anew
}

// A report is the outcome of a poll.
type report struct {
	member *member
	status *status // nil if it failed
	err    error
	bytes  int64
}

func (m *member) ready(end int64) bool {
	return m.heard && m.down.IsZero() && (m.Clock >= end || m.Idle)
}

func (m *member) holds(end int64) bool {
	from, to := within(len(m.Panes), func(i int) pane { return m.Panes[i] }, end)
	return from < to
}

// enrol makes the members those that share the stream now.
func (c *conductor) enrol(ctx context.Context) {
	sharing := c.site.sharing(c.Shared.Name.Name)
	for name, m := range c.members {
		if sharing[name] == nil {
			m.leave()
			delete(c.members, name)
		}
	}
	for name := range sharing {
		if c.members[name] == nil {
			polling, leave := context.WithCancel(ctx)
			m := &member{name: name, down: time.Now(), leave: leave, again: make(chan struct{}, 1), status: status{Clock: window.Dawn, First: window.Never, Newest: window.Dawn}}
			c.members[name] = m
			c.pollers.Go(func() { c.poll(polling, m) })
		}
	}
}

// poll asks a site for its status again and again. The site answers when that changes.
func (c *conductor) poll(ctx context.Context, m *member) {
	ask := request{Ask: askStatus, Query: c.id}
	if !c.view {
		ask.Define = c.define
		defer c.site.tasks.Go(func() { _, _, _ = c.site.call(c.site.ctx, m.name, &request{Ask: askClose, Query: c.id}, nil) }) // or else it lapses
	}
	for {
		c.mu.Lock()
		if c.horizon.Floor != window.Dawn {
			ask.Horizon = new(c.horizon)
		}
		c.mu.Unlock()
		r := report{member: m, err: c.site.checkRelease(m.name)}
		if r.err == nil {
			var got *reply
			if got, r.err = c.callUntil(ctx, m, &ask); errors.Is(r.err, context.Canceled) && ctx.Err() == nil {
				ask.Seen = 0
				continue
			} else if r.err == nil {
				r.status, r.bytes = got.Status, got.bytes
			}
		}
		select {
		case c.reports <- r:
		case <-ctx.Done():
			return
		}
		if r.status == nil {
			if ask.Seen = 0; !c.view {
				ask.Define = c.define
			}
			sleep(ctx, silence/8, nil)
			continue
		}
		ask.Seen, ask.Define = r.status.Number, nil
		for _, p := range r.status.Panes {
			ask.Since = max(ask.Since, p.Version)
		}
	}
}

// callUntil is a call that is cancelled if the member is to be polled again.
func (c *conductor) callUntil(ctx context.Context, m *member, r *request) (*reply, error) {
	var watcher group
	defer watcher.wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watcher.Go(func() {
		select {
		case <-m.again:
			cancel()
		case <-ctx.Done():
		}
	})
	got, _, err := c.site.call(ctx, m.name, r, nil)
	return got, cmp.Or(ctx.Err(), err)
}

// fail notes that a site has not answered. A query that is no view fails with a site that refuses it.
func (c *conductor) fail(m *member, err error) error {
	if m.heard = true; m.down.IsZero() {
		m.down = time.Now()
	}
	if c.view || err == nil || errors.Is(err, errSilent) {
		return nil
	}
	return fmt.Errorf("at site %s: %w", m.name, err)
}

func (c *conductor) hear(r report) error {
	m := r.member
	if c.between += r.bytes; r.status == nil {
		return c.fail(m, r.err)
	}
	panes := m.Panes
	m.status, m.heard, m.down = *r.status, true, time.Time{}
	c.setHorizon(m.Horizon)
	for _, p := range r.status.Panes {
		if at, known := slices.BinarySearchFunc(panes, p, comparePanes); !known {
			panes = slices.Insert(panes, at, p)
		}
		c.touch(m.name, p)
	}
	for drop := c.horizon.Drop; len(panes) > 1 && (c.isFinal(panes[0], drop) || panes[1].Enter <= drop && panes[1].Leave == panes[0].Leave); {
		panes = panes[1:]
	}
	m.Panes = panes
	if n := len(c.due); m.Clock > c.book.last && (n == 0 || m.Clock > c.due[n-1].clock) {
		c.due = append(c.due, dueSince{m.Clock, time.Now()})
	}
	return nil
}
