package site

import (
	"cmp"
	"context"
	"fmt"
	"sort"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/window"
)

// A share is one site's part in one global query: its rows, cut into blocks by pane. Its
// intake alone changes it; the coordinator's calls only read, so they may be repeated.
type share struct {
	*holder
	site    *Site
	define  *engine.Global
	durable bool // it belongs to a view, and outlives the process
	stop    func()
	retry   chan struct{}

	mu      sync.Mutex
	stock   stock
	status  status        // but for its Panes
	changed chan struct{} // closed at the next change of status
	failure error
	wanted  horizon
	// All the rows up to the position through are in blocks, and a refresh waits for those up to awaited.
	through, awaited int64
	polled           time.Time
	miners           map[int64]string // by block: the miner that has read it
	asked            askedWindow

	merging sync.Mutex
	memo    memo
}

// openShare starts a site's part in a query, from a stock unless that is nil.
func (s *Site) openShare(id string, define *engine.Global, durable bool, from *stock) (*share, error) {
	planned, _, err := define.Plan(s.Name)
	if err != nil {
		return nil, fmt.Errorf("site %s cannot plan the query: %w", s.Name, err)
	}
	r := &reader{cut: newCut(planned), shelf: s.shelf, query: id}
	p := &share{holder: newHolder(r, engine.Threads(s.Threads), s.Memory), site: s, define: define, durable: durable, memo: memo{cut: r.cut},
		retry: make(chan struct{}, 1), changed: make(chan struct{}), polled: time.Now(), miners: map[int64]string{}}
	p.stock = stock{First: window.Never, Newest: window.Dawn, Horizon: horizon{window.Dawn, window.Dawn}}
	if from != nil {
		p.stock = *from
	}
	p.wanted = p.stock.Horizon
	p.status = status{Number: time.Now().UnixMicro(), Clock: window.Dawn, First: p.stock.First, Newest: p.stock.Newest, Horizon: p.wanted, Wish: window.Dawn}
	ctx, cancel := context.WithCancel(s.ctx)
	done := make(chan struct{})
	p.stop = func() {
		cancel()
		<-done
	}
	if !s.tasks.Go(func() {
		defer close(done)
		p.run(ctx)
	}) {
		close(done)
	}
	return p, nil
}

// run takes in the site's rows. After a failure it starts again from what is stored, since
// the cause may be mended: a table may be created, or room made on the disk.
func (p *share) run(ctx context.Context) {
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		err := p.follow(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		p.update(func() { p.failure = err })
		if !sleep(ctx, pause, p.retry) {
			return
		}
	}
}

func (p *share) follow(ctx context.Context) (err error) {
	defer engine.Rescue(&err)
	return p.site.local.Follow(ctx, p.query, p.define, p.stock.Position, newIntake(ctx, p))
}

// update changes what the share's status shows.
func (p *share) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.status.Number++
	close(p.changed)
	p.changed = make(chan struct{})
}

// longestPoll is how long a request for a status waits for a change.
const longestPoll = 15 * time.Second

func (p *share) report(ctx context.Context, r *request) (*status, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.polled = time.Now(); r.Horizon != nil {
		p.wanted = horizon{max(p.wanted.Floor, r.Horizon.Floor), max(p.wanted.Drop, r.Horizon.Drop)}
	}
	if changed := p.changed; r.Seen == p.status.Number {
		p.mu.Unlock()
		sleep(ctx, longestPoll, changed)
		p.mu.Lock()
	}
	s := p.status
	for _, b := range p.stock.blocks {
		if last := len(s.Panes) - 1; last >= 0 && comparePanes(s.Panes[last], b.pane) == 0 {
			s.Panes[last].Version = max(s.Panes[last].Version, b.Version)
		} else if b.Version > r.Since {
			s.Panes = append(s.Panes, b.pane)
		}
	}
	return &s, p.failure
}

func comparePanes(a, b pane) int {
	return cmp.Or(cmp.Compare(a.Enter, b.Enter), cmp.Compare(a.Leave, b.Leave))
}

// within returns which of n panes, in order, are in the window that has this end.
func within(n int, at func(int) pane, end int64) (from, to int) {
	from = sort.Search(n, func(i int) bool { return at(i).Leave > end })
	return from, max(from, sort.Search(n, func(i int) bool { return at(i).Enter > end }))
}
