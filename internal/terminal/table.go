package terminal

import (
	"io"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/op"
)

// Tables returns an Output that writes each result to w as a table, with a blank
// line between two. If w is a Screen on a terminal, tables fit its width, and results
// that ask for it are redrawn in place.
func Tables(w io.Writer) engine.Output {
	screen, ok := w.(*Screen)
	watched := ok && screen.out.Terminal()
	return spaced(w, func(r engine.Result) (engine.Sink, error) {
		t := &table{Result: r, w: w}
		if watched {
			t.width, _ = screen.out.Size()
		}
		if r.Redraw && watched {
			types := batch.Types(r.Fields)
			return &liveTable{Result: r, screen: screen, next: batch.New(types), shown: batch.New(types)}, nil
		}
		return t, nil
	})
}

// spaced puts a blank line between two results.
func spaced(w io.Writer, out engine.Output) engine.Output {
	results := 0
	return func(r engine.Result) (engine.Sink, error) {
		if results++; results > 1 {
			if _, err := io.WriteString(w, "\n"); err != nil {
				return nil, err
			}
		}
		return out(r)
	}
}

// table writes rows as they come. A revision that was not asked for is left out
// until one is above 0.
type table struct {
	engine.Result
	w     io.Writer
	width int // 0 for no limit

	layout  *format.Table // nil until there are rows
	revised bool
	text    []byte
}

func (t *table) Lane() op.Lane { return op.Serial(t.add) }

func (t *table) add(b *batch.Batch) error {
	if t.Revision && !t.revised && slices.ContainsFunc(b.Cols[len(b.Cols)-1].Ints[:b.Len], func(n int64) bool { return n > 0 }) {
		if t.revised = true; t.layout != nil {
			t.text, t.layout = append(t.layout.Flush(t.text), '\n'), nil
		}
	}
	t.begin()
	t.text = t.layout.Append(t.text, &batch.Batch{Len: b.Len, Cols: b.Cols[:len(t.fields())]})
	return t.write()
}

func (t *table) fields() []batch.Field {
	if t.Revision && !t.revised {
		return t.Fields[:len(t.Fields)-1]
	}
	return t.Fields
}

func (t *table) begin() {
	if t.layout == nil {
		t.layout = format.NewTable(t.fields(), t.Zone, t.width)
	}
}

func (t *table) End(step op.Step) error {
	if step.Last {
		t.begin() // a result with no rows still has a header
	}
	return nil
}

func (t *table) Flush() error {
	if t.layout != nil {
		t.text = t.layout.Flush(t.text)
	}
	return t.write()
}

func (t *table) write() (err error) {
	if len(t.text) > 0 {
		_, err = t.w.Write(t.text)
	}
	t.text = t.text[:0]
	return err
}
