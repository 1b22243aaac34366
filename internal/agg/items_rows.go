package agg

import (
	"errors"
	"fmt"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
)

// minedRows is the mine.Consumer that turns what a miner finds into batches.
type minedRows struct {
	from    *baskets
	labels  itemLabels
	columns []batch.Field // arrays of items first, then numbers
	// fill sets the columns of out, whose numbers are already as many as the sets.
	fill    func(out *minedBatch, sets *mine.Itemsets)
	batches []*minedBatch // by worker
	emit    func(worker int, rows *batch.Batch) error
}

// minedBatch is one worker's rows.
type minedBatch struct {
	*batch.Batch
	items   []mine.Label // of all its arrays
	copied  []mine.Label // the storage of items, unless that is the miner's
	elems   *batch.Vector
	scratch []int32
}

func newMinedRows(from *baskets, columns []batch.Field, fill func(*minedBatch, *mine.Itemsets)) *minedRows {
	return &minedRows{from: from, labels: newItemLabels(from.elem), columns: columns, fill: fill}
}

// to directs the rows of the next search.
func (r *minedRows) to(workers batch.Workers, emit func(worker int, rows *batch.Batch) error) *minedRows {
	for len(r.batches) < workers.Count() {
		r.batches = append(r.batches, &minedBatch{Batch: batch.New(batch.Types(r.columns)), elems: batch.NewVector(r.from.elem)})
	}
	r.emit = emit
	return r
}

// Label implements mine.Consumer.
func (r *minedRows) Label(labels []mine.Label, items []mine.Item) {
	r.labels.assign(labels, items, r.from)
}

// Emit implements mine.Consumer.
func (r *minedRows) Emit(worker int, sets *mine.Itemsets) error {
	out := r.batches[worker]
	out.Len, out.copied = sets.Len(), out.copied[:0]
	for _, c := range out.Cols {
		if c.Type.Kind == batch.Array {
			c.Spans = batch.Sized(c.Spans, out.Len)
			c.ShareElem(out.elems)
		} else {
			c.Reset(out.Len)
		}
	}
	r.fill(out, sets)
	out.scratch = r.labels.view(out.elems, out.items, out.scratch)
	return r.emit(worker, out.Batch)
}

// array copies some items into the batch, and returns their span.
func (b *minedBatch) array(items []mine.Label) batch.Span {
	b.copied = append(b.copied, items...)
	b.items = b.copied
	return batch.SpanOf(len(b.items)-len(items), len(items))
}

// minedColumns returns fields of one type.
func minedColumns(t batch.Type, names ...string) (fields []batch.Field) {
	for _, name := range names {
		fields = append(fields, batch.Field{Name: name, Type: t})
	}
	return fields
}

// advise says how to mend a function's error, if it is that of too many sets.
func advise(err error, function, remedy string) error {
	if errors.Is(err, mine.ErrTooMany) {
		return fmt.Errorf("%s found %w in memory: %s", function, err, remedy)
	}
	return err
}
