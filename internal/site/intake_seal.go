package site

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/window"
)

// A draft is a block and its content.
type draft struct {
	*block
	rows          *batch.Batch
	summary, data []byte // data is the rows, encoded
}

func (in *intake) newBlock(p pane, count int64) *block {
	in.next.Last = max(in.next.Last+1, time.Now().UnixMicro())
	p.Version = cmp.Or(p.Version, in.next.Last)
	return &block{pane: p, ID: in.next.Last, Count: count}
}

// seal makes blocks of the open rows, and stores them and then the stock.
func (in *intake) seal() error {
	var drafts []*draft
	for _, key := range slices.SortedFunc(maps.Keys(in.open), comparePanes) {
		for _, rows := range in.open[key] {
			drafts = append(drafts, &draft{block: in.newBlock(key, int64(rows.Len)), rows: rows})
		}
	}
	in.meter.add(cost{Rows: int64(in.rows)})
	in.open, in.rows, in.bytes, in.enter = map[pane][]*batch.Batch{}, 0, 0, window.Never
	if err := in.fill(drafts); err != nil {
		return err
	}
	old := in.next.blocks
	blocks, merged, err := in.tidy(slices.Clone(old))
	if drafts = append(drafts, merged...); err == nil {
		err = in.store(drafts)
	}
	if err != nil {
		return err
	}
	for _, d := range drafts {
		blocks = append(blocks, d.block)
	}
	slices.SortFunc(blocks, func(a, b *block) int { return cmp.Or(comparePanes(a.pane, b.pane), cmp.Compare(a.Version, b.Version)) })
	if in.next.blocks = blocks; in.durable {
		if err := in.put(stockName, stockHead{in.next, in.define}, encodeBlocks(blocks)); err != nil {
			return err
		}
	}
	in.sealed = time.Now()
	return in.sweep(old)
}

// fill gives new blocks their content. Miners make the summaries if there are any, unless
// the rows are kept, in which case their work is the rounds.
func (in *intake) fill(drafts []*draft) error {
	mined := in.site.pool.size() > 0
	if mined && !in.keepsRows() && len(drafts) > 0 {
		return in.farm(drafts)
	}
	for _, d := range drafts {
		if err := in.summariseHere(d); err != nil {
			return err
		}
		if !in.keepsRows() {
			continue
		}
		if d.data = encodeRows(d.rows); in.Endless && !mined {
			if err := in.warm(d.block, d.rows, in.status.Clock); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *intake) summariseHere(drafts ...*draft) error {
	defer in.meter.work(time.Now())
	for _, d := range drafts {
		summary, err := in.summarise(d.block, d.rows)
		if err != nil {
			return err
		}
		d.summary = encodeRows(summary)
	}
	return nil
}

// farm puts the rows of blocks on the shelf for as long as miners take to summarise them.
func (in *intake) farm(drafts []*draft) error {
	raw := make([]*draft, len(drafts))
	blocks := make([]*block, len(drafts))
	for i, d := range drafts {
		blocks[i] = in.newBlock(d.pane, d.Count)
		raw[i] = &draft{block: blocks[i], data: encodeRows(d.rows)}
	}
	if err := in.store(raw); err != nil {
		return err
	}
	var tasks []*task
	for _, run := range runs(blocks) {
		own := drafts[:len(run)]
		drafts = drafts[len(run):]
		tasks = append(tasks, &task{request: request{Ask: askSummarise, Blocks: run}, alone: func() error { return in.summariseHere(own...) },
			take: func(body []byte) error {
				d := batch.Decoder{Buf: body}
				for _, one := range own {
					one.summary = d.Bytes()
				}
				return d.Err
			}})
	}
	err := in.delegate(in.ctx, tasks)
	for _, b := range blocks {
		in.unused[b.Parcel] = time.Time{}
	}
	return err
}

// tidy returns the blocks that are to stay, and new ones that each replace many summaries.
func (in *intake) tidy(blocks []*block) (kept []*block, merged []*draft, err error) {
	drop := in.next.Horizon.Drop
	blocks = slices.DeleteFunc(blocks, func(b *block) bool { return in.isFinal(b.pane, drop) })
	for len(blocks) > 0 {
		first, n := blocks[0], 1
		for n < len(blocks) && blocks[n].Leave == first.Leave && max(blocks[n].Enter, drop) == max(first.Enter, drop) {
			n++
		}
		same := blocks[:n]
		if blocks = blocks[n:]; n < mergeBlocks || in.keepsRows() {
			kept = append(kept, same...)
			continue
		}
		p, parts := same[n-1].pane, make([]*batch.Batch, n)
		for i, b := range same {
			if parts[i], err = in.summaryOf(in.ctx, b); err != nil {
				return nil, nil, err
			}
			p.Version = max(p.Version, b.Version)
		}
		whole, err := in.merge(parts)
		if err != nil {
			return nil, nil, err
		}
		merged = append(merged, &draft{block: in.newBlock(p, countRows(same)), summary: encodeRows(whole)})
	}
	return kept, merged, nil
}

// store puts blocks on the shelf, small ones together.
func (in *intake) store(drafts []*draft) error {
	var parcel []byte
	var id int64
	for i, d := range drafts {
		if len(parcel) == 0 {
			id = d.ID
		}
		d.Parcel, d.At, d.Summary, d.Rows = id, len(parcel), len(d.summary), len(d.data)
		if parcel = append(append(parcel, d.summary...), d.data...); len(parcel) >= parcelBytes || i == len(drafts)-1 {
			if err := in.put(parcelName(id), nil, parcel); err != nil {
				return err
			}
			in.remember(id, parcel)
			parcel = nil
		}
	}
	return nil
}

func (in *intake) put(name string, head any, body []byte) error {
	start := time.Now()
	if err := in.shelf.put(in.ctx, in.query, name, head, body); err != nil {
		return fmt.Errorf("site %s: %w", in.site.Name, err)
	}
	in.meter.add(cost{Overhead: time.Since(start), Bytes: int64(len(body))})
	return nil
}

// sweep deletes the parcels that no block has been in for a while. old is the blocks before the last seal.
func (in *intake) sweep(old []*block) error {
	parcels, ids := map[int64]bool{}, map[int64]bool{}
	for _, b := range in.next.blocks {
		parcels[b.Parcel], ids[b.ID] = true, true
	}
	for _, b := range old {
		if !parcels[b.Parcel] {
			in.unused[b.Parcel] = time.Now()
		}
	}
	in.mu.Lock()
	maps.DeleteFunc(in.miners, func(id int64, _ string) bool { return !ids[id] })
	in.mu.Unlock()
	for parcel, since := range in.unused {
		if time.Since(since) > grace {
			if err := in.shelf.remove(in.ctx, in.query, parcelName(parcel)); err != nil {
				return err
			}
			delete(in.unused, parcel)
		}
	}
	return nil
}
