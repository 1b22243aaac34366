package network

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/format"
)

// letter is one row on its way.
type letter struct {
	id   string
	key  []byte // nil unless the sink has one
	body []byte // a JSON object, with the id first
}

// carrier sends letters over one connection.
type carrier interface {
	connect(context.Context) error
	// send returns nil once the other end has acknowledged them all.
	send(context.Context, []letter) error
	// close may be called with no connection.
	close()
}

// messenger is a destination that sends each row at least once, as a message whose id stays the same.
type messenger struct {
	carrier
	out     connect.Outflow
	key     []int
	most    int // letters in one send
	encoder *format.Encoder
	sent    rowPlace // so that a retry repeats only the send that failed
}

type rowPlace struct{ seq, row int64 }

// sendSize is about the most bytes in one send.
const sendSize = 512 << 10

func newMessenger(c carrier, out connect.Outflow, key []int, most int) *messenger {
	return &messenger{carrier: c, out: out, key: key, most: most, encoder: jsonEncoder(out)}
}

func jsonEncoder(out connect.Outflow) *format.Encoder {
	encoder, _ := format.NewEncoder(format.JSONL, out.Fields, out.Zone) // it takes any fields
	return encoder
}

func (m *messenger) Prepare(ctx context.Context, _ []byte) ([]byte, error) {
	return nil, m.connect(ctx)
}

func (m *messenger) Close(bool) error {
	m.close()
	return nil
}

func (m *messenger) Deliver(ctx context.Context, parts []connect.Part) ([]byte, error) {
	var letters []letter
	var at, last rowPlace
	size := 0
	flush := func() error {
		if len(letters) == 0 {
			return nil
		}
		err := m.send(ctx, letters)
		if letters, size = nil, 0; err == nil {
			m.sent = last
		}
		return err
	}
	for _, part := range parts {
		at = rowPlace{part.Seq, 0}
		for _, rows := range part.Shown() {
			row := -1
			for line := range bytes.Lines(m.encoder.Append(nil, rows)) {
				if row, at.row = row+1, at.row+1; at.seq < m.sent.seq || at.seq == m.sent.seq && at.row <= m.sent.row {
					continue
				}
				letters, size, last = append(letters, m.letter(at, line, rows, row)), size+len(line), at
				if len(letters) >= m.most || size >= sendSize {
					if err := flush(); err != nil {
						return nil, err
					}
				}
			}
		}
	}
	return nil, flush()
}

func (m *messenger) letter(at rowPlace, line []byte, rows *batch.Batch, row int) letter {
	l := letter{id: fmt.Sprintf("%s-%d-%d", m.out.ID, at.seq, at.row)}
	l.body = slices.Concat([]byte(`{"_id":"`), []byte(l.id), []byte(`",`), line[1:len(line)-1])
	switch {
	case len(m.key) == 1:
		l.key = format.AppendText([]byte{}, rows.Cols[m.key[0]], row, m.out.Zone)
	case len(m.key) > 1:
		for _, column := range m.key {
			l.key = format.AppendJSON(append(l.key, ','), rows.Cols[column], row, m.out.Zone)
		}
		l.key[0], l.key = '[', append(l.key, ']')
	}
	return l
}
