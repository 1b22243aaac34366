package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/window"
)

// pump moves the chunks of some feeds through their stages: claim, decode, settle,
// prepare, commit. Every worker takes whichever piece of work is furthest along,
// so a chunk usually stays on one core, and no worker waits while there is work.
type pump struct {
	*job
	feeds []*feed
	// reading ends to cut the input short.
	reading context.Context

	mu         sync.Mutex
	changed    sync.Cond
	committing bool
	err        error
	stop       context.CancelFunc
	left       sync.Map // the leftover of each empty vector that stands for one
}

// tickEvery is how often a quiet live source tells its operators the time.
const tickEvery = 50 * time.Millisecond

func now() int64 { return time.Now().UnixMicro() }

func (j *job) pump(feeds []*feed) error {
	p := &pump{job: j, feeds: feeds}
	p.changed.L = &p.mu
	p.reading, p.stop = j.session.interruptible(j.env.Context)
	defer p.stop()
	threads := j.env.Workers.Count()
	j.env.Fetch = p.fetch
	for _, f := range feeds {
		f.skimming, f.caughtUp = j.skimmingOf(f), now()
		scan, err := f.start(p.reading)
		if err != nil {
			return err
		}
		defer scan.Close() //nolint:errcheck // it was only read
		defer j.session.progress.watch(scan)()
		if f.scan = scan; f.rate > 0 {
			f.scan = connect.Pace(p.reading, scan, f.rate)
		}
		if f.live {
			threads++ // to wait for it
		}
	}
	if threads > j.env.Workers.Count() {
		go p.tick()
	}
	workers(threads).Run(func(int) { p.work() })
	return p.err
}

func (p *pump) tick() {
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for {
		select {
		case <-p.reading.Done():
			return
		case <-ticker.C:
		}
		p.mu.Lock()
		for _, f := range p.feeds {
			f.tick = f.live && p.listen(f)
		}
		p.changed.Broadcast()
		p.mu.Unlock()
	}
}

func (p *pump) work() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.err == nil && slices.ContainsFunc(p.feeds, func(f *feed) bool { return !f.done }) {
		if !p.commitOne() && !p.prepareOne() && !p.claimOne() {
			p.changed.Wait()
		}
	}
	p.stop()
	p.changed.Broadcast()
}

// unlocked does some work without the lock.
func (p *pump) unlocked(work func() error) (err error) {
	p.changed.Broadcast() // there may be more than this worker took
	p.mu.Unlock()
	defer p.mu.Lock()
	defer Rescue(&err)
	return work()
}

// claimOne claims and decodes a chunk. Of the files, only the one that is furthest
// behind in time is read, so that none has to wait for another in memory.
func (p *pump) claimOne() bool {
	behind := window.Never
	for _, f := range p.feeds {
		if !f.live && !f.drained {
			behind = min(behind, f.newest)
		}
	}
	at := slices.IndexFunc(p.feeds, func(f *feed) bool {
		room := len(f.idle) > 0 || f.made < 2*p.env.Workers.Count()+1
		return room && !f.drained && f.claiming == 0 && (f.live || f.newest == behind)
	})
	if at < 0 {
		return false
	}
	f := p.feeds[at]
	var c *chunk
	if last := len(f.idle) - 1; last >= 0 {
		c, f.idle = f.idle[last], f.idle[:last]
	} else {
		c = &chunk{feed: f, reader: f.scan.Reader(), lane: f.tee.Lane(), made: map[int]*batch.Vector{}}
		f.made++
	}
	f.claiming = now()
	if c.err = p.reading.Err(); c.err == nil {
		c.err = p.unlocked(c.reader.Claim)
	}
	if len(f.flight) == 0 && now()-f.claiming > caughtUp {
		f.caughtUp = now()
	}
	if f.claiming, c.behindSince = 0, f.caughtUp; c.err != nil {
		if f.drained = true; errors.Is(c.err, io.EOF) || p.reading.Err() != nil {
			return true
		}
	}
	c.stage, c.arrival, f.flight = decoding, now(), append(f.flight, c)
	if c.err == nil {
		c.err = p.unlocked(func() error {
			c.decode(&p.left)
			return nil
		})
	}
	c.stage = decoded
	for ; f.settled < len(f.flight) && f.flight[f.settled].stage == decoded; f.settled++ {
		f.flight[f.settled].settle()
	}
	return true
}

func (c *chunk) settle() {
	defer Rescue(&c.err)
	if c.stage = settled; c.err != nil {
		return
	}
	var outcome connect.Settled
	if outcome, c.err = c.reader.Settle(); c.err == nil {
		c.rows, c.rejects, c.firstRow = cmp.Or(outcome.Redone, c.rows), outcome.Rejects, c.feed.rows
		if c.feed.rows += int64(c.rows.Len); c.skimmed {
			c.rows = c.padded()
		}
	}
}

func (p *pump) prepareOne() bool {
	for _, f := range p.feeds {
		at := slices.IndexFunc(f.flight, func(c *chunk) bool { return c.stage == settled })
		if at < 0 || f.done {
			continue
		}
		c := f.flight[at]
		if c.stage = preparing; c.err == nil {
			c.err = p.unlocked(c.prepare)
		}
		c.stage = prepared
		return true
	}
	return false
}

// commitOne makes one step: of a chunk, of the end of a source, or of a quiet spell.
func (p *pump) commitOne() bool {
	if p.committing {
		return false
	}
	for _, f := range p.feeds {
		var c *chunk
		var step op.Step
		switch {
		case f.done:
			continue
		case len(f.flight) > 0 && f.flight[0].stage == prepared:
			c = f.flight[0]
		case len(f.flight) > 0:
			continue
		case f.drained:
			step.Refresh, step.Last = true, true
		case f.tick && f.claiming > 0:
			step.Quiet = now() - max(f.claiming, f.heard)
		default:
			continue
		}
		p.commit(f, c, step)
		return true
	}
	return false
}

func (p *pump) commit(f *feed, c *chunk, step op.Step) {
	lastRows := step.Last && !slices.ContainsFunc(p.job.feeds(), func(other *feed) bool { return other != f && !other.done })
	p.committing, f.tick = true, false
	err := p.unlocked(func() error {
		if lastRows && p.pastReturn != nil {
			p.session.finishing.Store(true)
			defer p.session.finishing.Store(false)
			if err := p.pastReturn(); err != nil {
				return err
			}
		}
		err := p.step(f, c, step)
		if err == nil && p.governor != nil && !step.Last {
			p.adapt(f, c)
		}
		return err
	})
	if p.committing = false; c != nil {
		f.flight, f.settled, f.idle, f.heard = f.flight[1:], f.settled-1, append(f.idle, c), now()
	}
	if f.clock != nil {
		f.newest = f.clock.Newest()
	}
	if errors.Is(err, op.ErrEnough) || err == nil && step.Last {
		f.done, f.drained = true, true
	} else if p.err == nil {
		p.err = err
	}
}

// step commits a chunk, which may be nil, and ends the step.
func (j *job) step(f *feed, c *chunk, step op.Step) error {
	if j.env.Now = now(); c != nil {
		if c.err != nil {
			return c.err
		}
		for _, reject := range c.rejects {
			j.env.Reject(reject)
		}
		j.rowsIn += int64(c.rows.Len)
		j.session.progress.rowsIn.Add(int64(c.rows.Len))
		if err := c.lane.Commit(); err != nil && !errors.Is(err, op.ErrEnough) {
			return err
		}
		for _, reject := range c.fetchRejects {
			j.env.Reject(reject)
		}
		c.fetchRejects = nil
	}
	if err := cmp.Or(j.env.Context.Err(), j.checkMemory()); err != nil {
		return err
	}
	step.Last = step.Last && !f.changing
	err := f.tee.End(step)
	if j.notePeak(); f.live && err == nil {
		return j.flush()
	}
	return err
}

func (j *job) checkMemory() error {
	defer j.notePeak()
	return j.env.Memory.Check()
}

func (j *job) notePeak() {
	if peak := &j.session.progress.peakState; j.env.Memory.Peak() > peak.Load() {
		peak.Store(j.env.Memory.Peak())
	}
}
