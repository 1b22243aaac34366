package site

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/mine"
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

// A stock is all that a share has stored. It is written whole and after the blocks that it
// names, so after a crash each row is either in one block or after Position, never both.
type stock struct {
	Position      int64 // in the stream's log
	First, Newest int64
	Horizon       horizon
	Last          int64    // the highest ID so far
	blocks        []*block // in order of pane; the slice is replaced, never changed
}

const stockName = "stock"

// stockHead is a stock as it is stored, with its blocks in the body.
type stockHead struct {
	stock
	Define *engine.Global
}

func (b *block) numbers() []*int64 {
	return []*int64{&b.Enter, &b.Leave, &b.Version, &b.ID, &b.Count, &b.Parcel}
}

func encodeBlocks(blocks []*block) []byte {
	var e batch.Encoder
	before := new(block)
	for _, b := range blocks {
		for i, x := range b.numbers() {
			e.Int(*x - *before.numbers()[i])
		}
		e.Int(int64(b.At))
		e.Int(int64(b.Summary))
		e.Int(int64(b.Rows))
		before = b
	}
	return e.Buf
}

func decodeBlocks(body []byte) (blocks []*block, err error) {
	d, b := batch.Decoder{Buf: body}, block{}
	for len(d.Buf) > 0 {
		for _, x := range b.numbers() {
			*x += d.Int()
		}
		b.At, b.Summary, b.Rows = int(d.Int()), int(d.Int()), int(d.Int())
		blocks = append(blocks, new(b))
	}
	return blocks, d.Err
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
	defer rescue(&err)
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

// window returns the blocks that a window had at a version, and the newest version among them.
func (p *share) window(end, version int64) (blocks []*block, newest int64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if end <= p.stock.Horizon.Drop {
		return nil, 0, fmt.Errorf("site %s no longer has the blocks of that window", p.site.Name)
	}
	all := p.stock.blocks
	from, to := within(len(all), func(i int) pane { return all[i].pane }, end)
	for _, b := range all[from:to] {
		if b.Version <= version {
			blocks, newest = append(blocks, b), max(newest, b.Version)
		}
	}
	return blocks, newest, nil
}

func (p *share) merged(ctx context.Context, blocks []*block) (*batch.Batch, uint64, error) {
	p.merging.Lock()
	defer p.merging.Unlock()
	var reading time.Duration
	start := time.Now()
	defer func() { p.meter.add(cost{Work: time.Since(start) - reading}) }()
	return p.memo.window(blocks, func(b *block) (*batch.Batch, error) {
		defer func(start time.Time) { reading += time.Since(start) }(time.Now())
		return p.summaryOf(ctx, b)
	})
}

// settle waits, for as long as a refresh does, until the rows that have been acknowledged are in
// blocks. A site whose clock is short of a refresh is asked because it was idle, and may no longer be.
func (p *share) settle(ctx context.Context, end int64) {
	ctx, cancel := context.WithTimeout(ctx, max(silence, time.Duration(p.define.Timeout)*time.Microsecond))
	defer cancel()
	durable := p.site.local.Durable(p.Shared.Name.Name)
	for done := false; !done; done = done || !sleep(ctx, tick/20, nil) {
		p.mu.Lock()
		if done = p.status.Clock >= end || p.through >= durable || p.failure != nil; !done {
			p.awaited = max(p.awaited, durable)
		}
		p.mu.Unlock()
	}
}

// summaryFor returns what may travel of the summary of a window, and sets the reply's Version and Refusal.
func (p *share) summaryFor(ctx context.Context, end int64, got *reply) ([]byte, error) {
	p.settle(ctx, end)
	blocks, version, err := p.window(end, window.Never)
	if err != nil {
		return nil, err
	}
	whole, name, err := p.merged(ctx, blocks)
	if err != nil {
		return nil, err
	}
	got.Version = version
	if refusal := p.CheckGroups(p.site.Name, int64(whole.Len), countRows(blocks)); refusal != nil {
		got.Refusal = refusal.Error()
		return nil, nil
	}
	sent := &batch.Batch{Len: whole.Len, Cols: slices.Clone(whole.Cols)}
	if p.rounds >= 0 {
		sent.Cols[len(p.Keys)+p.rounds] = repeated(batch.Bytes.Type(), nil, whole.Len)
		p.mu.Lock()
		p.asked = askedWindow{end, version, int64(name), whole}
		p.mu.Unlock()
	}
	return encodeRows(sent), nil
}

// An askedWindow is the latest summary that was sent. Blocks may be merged before its rounds are over.
type askedWindow struct {
	end, version, name int64
	summary            *batch.Batch
}

// round answers a sheet about a window as it was at a version.
func (p *share) round(ctx context.Context, end, version int64, s sheet) ([]*mine.Answer, error) {
	if !p.keepsRows() {
		p.mu.Lock()
		asked := p.asked
		p.mu.Unlock()
		if asked.summary == nil || asked.end != end || asked.version != version {
			return nil, errOvertaken
		}
		return p.answerSummary(ctx, asked.name, asked.summary, s)
	}
	blocks, _, err := p.window(end, version)
	switch {
	case err != nil:
		return nil, err
	case p.site.pool.size() == 0 || len(blocks) == 0:
		return p.answerRows(ctx, end, blocks, s)
	}
	return p.relay(ctx, end, runs(blocks), s)
}

// relay answers a sheet by rounds of its own, in which each run of blocks is a party that a miner speaks for.
func (p *share) relay(ctx context.Context, end int64, parts [][]*block, s sheet) ([]*mine.Answer, error) {
	all := make([]int, len(parts))
	for i := range all {
		all[i] = i
	}
	conduct := func(group int, with mine.Parties) (*mine.Answer, error) { return mine.Relay(with, s.questions[group]) }
	return converse(s.groups, slices.Repeat([][]int{all}, s.groups.Len), len(parts), conduct, func(sheets []sheet) ([][]*mine.Answer, error) {
		var tasks []*task
		answers := make([][]*mine.Answer, len(parts))
		for i, one := range sheets {
			if len(one.questions) == 0 {
				continue
			}
			tasks = append(tasks, &task{request: request{Ask: askRound, End: end, Blocks: parts[i]}, body: one.encode(),
				take: func(body []byte) (err error) {
					answers[i], err = one.decodeAnswers(body)
					return err
				},
				alone: func() (err error) {
					answers[i], err = p.answerRows(ctx, end, parts[i], one)
					return err
				}})
		}
		return answers, p.delegate(ctx, tasks)
	})
}

// mostTasks is how many tasks a window's blocks make at most.
const mostTasks = 32

func runs(blocks []*block) [][]*block {
	return slices.Collect(slices.Chunk(blocks, (len(blocks)-1)/mostTasks+1))
}

// delegate has miners do some tasks, and does those that none of them could.
func (p *share) delegate(ctx context.Context, tasks []*task) error {
	p.mu.Lock()
	for _, t := range tasks {
		t.Query, t.Define, t.miner = p.query, p.define, p.miners[t.Blocks[0].ID]
	}
	p.mu.Unlock()
	if err := p.site.pool.do(ctx, tasks); err != nil {
		return err
	}
	for _, t := range tasks {
		if t.reply == nil {
			if err := t.alone(); err != nil {
				return err
			}
			continue
		}
		p.meter.add(t.reply.Cost)
		if err := t.take(t.body); err != nil {
			return err
		}
		p.mu.Lock()
		for _, b := range t.Blocks {
			p.miners[b.ID] = t.miner
		}
		p.mu.Unlock()
	}
	return nil
}
