package terminal

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
)

// liveTable shows as much of each refresh as fits, in place of the one before, and
// then all of the last.
type liveTable struct {
	engine.Result
	screen      *Screen
	next, shown *batch.Batch
}

// spareLines are those of a terminal that rows cannot have: the header, its rule,
// the count of hidden rows and the status line.
const spareLines = 4

func (l *liveTable) Lane() op.Lane {
	return op.Serial(func(b *batch.Batch) error {
		l.next.Append(b)
		return nil
	})
}

func (l *liveTable) End(step op.Step) error {
	if step.Refresh {
		l.next, l.shown = l.shown, l.next
		l.next.Reset()
	}
	if !step.Refresh && !step.Last {
		return nil
	}
	width, height := l.screen.out.Size()
	if step.Last {
		return cmp.Or(l.screen.Redraw(nil), l.print(l.screen, l.shown, width))
	}
	var frame bytes.Buffer
	top := batch.New(l.shown.Types())
	top.Slice(l.shown, 0, min(l.shown.Len, max(height-spareLines, 0)))
	// Erasing the rest of a full line would erase its last cell too.
	if err := l.print(&frame, top, width-1); err != nil {
		return err
	}
	if hidden := int64(l.shown.Len - top.Len); hidden > 0 {
		fmt.Fprintf(&frame, "… %s hidden\n", Rows(hidden))
	}
	return l.screen.Redraw(frame.Bytes())
}

func (l *liveTable) print(w io.Writer, rows *batch.Batch, width int) error {
	t := &table{Result: l.Result, w: w, width: width}
	return cmp.Or(t.add(rows), t.Flush())
}

func (*liveTable) Flush() error { return nil }
