package site

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
	"github.com/riffledb/riffle/internal/window"
)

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

// awaitBlocks waits, for as long as a refresh does, until the rows that have been acknowledged are in
// blocks. A site whose clock is short of a refresh is asked because it was idle, and may no longer be.
func (p *share) awaitBlocks(ctx context.Context, end int64) {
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
	p.awaitBlocks(ctx, end)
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
