package connect

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"sort"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// messageScan makes a chunk of each delivery.
type messageScan struct {
	source  *messageSource
	ctx     context.Context
	columns []int
	read    atomic.Int64

	timed int // the column of the event time, or -1
	clock messageReader
}

func (s *messageScan) Reader() Reader                { return &messageReader{scan: s, columns: s.columns} }
func (s *messageScan) Progress() (done, total int64) { return s.read.Load(), 0 }
func (s *messageScan) Close() error                  { return s.source.release() }

func (s *messageScan) Status() Status {
	s.source.mu.Lock()
	defer s.source.mu.Unlock()
	return s.source.status
}

func (s *messageScan) Acknowledge(position []byte) {
	s.source.mu.Lock()
	link, ok := s.source.link.(Acknowledged)
	if s.source.mu.Unlock(); ok {
		link.Acknowledge(position)
	}
}

// times implements Times. A time far in the future counts as none, lest it hold up its partition.
func (s *messageScan) times(messages [][]byte) []int64 {
	if s.timed < 0 {
		return nil
	}
	r := &s.clock
	r.scan, r.columns = s, []int{s.timed}
	r.take(received{Delivery: Delivery{Messages: messages}})
	v, times := r.Decode().Cols[0], make([]int64, len(messages))
	if r.refused+len(r.decoded.Faults) > 0 || v.Len() != len(messages) {
		if half := len(messages) / 2; half > 0 {
			return append(s.times(messages[:half]), s.times(messages[half:])...)
		}
	}
	future := time.Now().Add(5 * time.Minute).UnixMicro()
	for i := range times {
		switch {
		case i >= v.Len() || v.IsNull(i) || v.Type.Kind == batch.Timestamp && v.Ints[i] > future:
			times[i] = math.MinInt64
		case v.Type.Kind == batch.Float:
			times[i] = int64(v.Floats[i])
		default:
			times[i] = v.Ints[i]
		}
	}
	return times
}

type messageReader struct {
	scan    *messageScan
	columns []int

	received
	refused int // the messages that could not be framed
	text    []byte
	ends    []int // of each message in text

	wanted, layout *format.Layout // of text, and of decoder
	decoder        *format.Decoder
	decoded        format.Decoded
}

func (r *messageReader) Claim() error {
	next, err := r.scan.source.next(r.scan.ctx, r.scan.times)
	if err == nil {
		r.take(next)
		r.scan.read.Add(int64(len(r.text)))
	}
	return err
}

// take frames some messages as one text.
func (r *messageReader) take(next received) {
	source := r.scan.source
	r.received, r.text, r.ends, r.refused = next, r.text[:0], r.ends[:0], 0
	if !source.proven {
		source.sniff(r.Messages)
	}
	r.wanted = source.layout
	for i, m := range r.Messages {
		var err error
		if r.text, err = source.frame(r.text, m); err != nil {
			r.reject(i, format.Fault{Record: m, Cause: err.Error()})
			r.refused++
		}
		r.ends = append(r.ends, len(r.text))
	}
	r.text = batch.Reserve(r.text, len(r.text)+2*format.Slack) // for the decoder to unescape in
}

func (r *messageReader) Decode() *batch.Batch {
	schema := r.scan.source.schema
	if r.wanted == nil {
		types := make([]batch.Type, len(r.columns))
		for i, c := range r.columns {
			types[i] = r.scan.source.fields[c].Type
		}
		r.decoder, r.layout, r.decoded = nil, nil, format.Decoded{Batch: batch.New(types)}
		return r.decoded.Batch
	}
	if r.layout != r.wanted {
		r.layout, r.decoder = r.wanted, schema.NewDecoder(r.wanted, r.columns, false)
		r.decoder.RefuseStrangers()
	}
	r.decoded = r.decoder.Decode(r.text, true)
	return r.decoded.Batch
}

func (r *messageReader) Settle() (Settled, error) {
	line, offset := 0, 0
	for _, f := range r.decoded.Faults {
		for ; line < f.Line; line++ {
			offset += bytes.IndexByte(r.text[offset:], '\n') + 1
		}
		r.reject(sort.SearchInts(r.ends, offset+1), f)
	}
	if r.position != nil && !r.scan.source.resumed {
		r.scan.Acknowledge(r.position)
	}
	return Settled{Rejects: r.Rejects, Position: r.position}, nil
}

func (r *messageReader) reject(message int, f format.Fault) {
	if r.Place == nil {
		return
	}
	reason := faultAt(r.scan.source.Name+": "+r.Place(message), f)
	if f.Misfit {
		reason = fmt.Errorf("%w; the option %s makes room for it", reason, f.Cure)
	}
	r.Rejects = append(r.Rejects, Reject{Reason: reason, Record: bytes.Clone(f.Record)})
}

func (r *messageReader) Records(dst *batch.Vector) {
	if dst.Reset(0); r.decoder != nil {
		r.decoder.Records(dst)
	}
}
