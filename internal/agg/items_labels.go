package agg

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
)

// wideLoad is the capacity kept spare after the items' text, so that an encoder
// may read past the end of any one of them.
const wideLoad = 32

// itemLabels chooses the miner's labels so that they rise as ORDER BY would
// sort the items, and so that a run of them is already a vector. Whole numbers
// are their own labels if they all can be. A text's is its span among the
// frequent items, sorted, and any other value's is its row there.
type itemLabels struct {
	unsorted, sorted *batch.Vector
	order            []int32
	own              bool // the items are their own labels
}

func newItemLabels(elem batch.Type) itemLabels {
	return itemLabels{unsorted: batch.NewVector(elem), sorted: batch.NewVector(elem)}
}

// assign labels the frequent items of one search.
func (l *itemLabels) assign(labels []mine.Label, items []mine.Item, from *baskets) {
	v := l.unsorted
	from.values(v, items)
	layout := v.Type.Kind.Layout()
	l.own = layout == batch.InInts && !slices.ContainsFunc(v.Ints, func(x int64) bool { return x < 0 || x >= mine.LabelLimit })
	if l.own {
		copy(labels, v.Ints)
		return
	}
	l.order = batch.Iota(l.order, 0, len(items))
	slices.SortFunc(l.order, func(i, j int32) int { return batch.Compare(v, int(i), v, int(j)) })
	l.sorted.Reset(0)
	l.sorted.Data = batch.Reserve(l.sorted.Data, len(v.Data)+wideLoad)
	l.sorted.Append(v, l.order)
	for row, i := range l.order {
		if labels[i] = mine.Label(row); layout == batch.InData {
			labels[i] = mine.Label(l.sorted.Spans[row])
		}
	}
}

// view makes v the values that labels stand for, valid for as long as they
// are. It returns scratch, grown if it was needed.
func (l *itemLabels) view(v *batch.Vector, labels []mine.Label, scratch []int32) []int32 {
	switch {
	case l.own:
		v.Ints = labels
	case v.Type.Kind.Layout() == batch.InData:
		v.Spans = labelsAsSpans(labels)
		v.ShareData(l.sorted.Data)
	default:
		scratch = batch.Sized(scratch, len(labels))
		for i, label := range labels {
			scratch[i] = int32(label)
		}
		v.Ints = nil // it may be labels of an earlier search
		v.Gather(l.sorted, scratch)
	}
	return scratch
}
