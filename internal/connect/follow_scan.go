package connect

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/riffledb/riffle/internal/format"
)

// followScan cuts its chunks at the ends of records, so that each has a position.
type followScan struct {
	*fileScan
	source *followSource

	claiming sync.Mutex
	set      *followSet
	looked   time.Time
	begun    bool

	status Status // under mu
}

func (s *followScan) Reader() Reader { return &followReader{reader: reader{scan: s.fileScan}, scan: s} }

func (*followScan) Acknowledge([]byte) {}

func (s *followScan) Progress() (_, _ int64) { return s.done.Load(), 0 }

func (s *followScan) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

func (s *followScan) setStatus(behind bool, trouble error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = Status{behind, trouble}
}

func (s *followScan) Close() error {
	s.claiming.Lock()
	defer s.claiming.Unlock()
	s.set.close()
	s.set.files, s.set.pattern = nil, ""
	return nil
}

type followReader struct {
	reader
	scan     *followScan
	rejects  []Reject
	position []byte
}

func (r *followReader) Claim() error {
	s := r.scan
	for idle := false; ; idle = true {
		began := time.Now()
		found, trouble := r.poll(idle)
		if errors.Is(trouble, os.ErrClosed) || s.ctx.Err() != nil {
			return cmp.Or(s.ctx.Err(), trouble)
		}
		if found {
			s.setStatus(true, s.Status().Trouble)
			return nil
		}
		if !idle {
			continue
		}
		s.setStatus(false, trouble)
		if err := Sleep(s.ctx, max(pollEvery, 10*time.Since(began))); err != nil {
			return err
		}
	}
}

// poll takes a chunk if there is one. With look, or now and then, it first looks at the files again.
func (r *followReader) poll(look bool) (found bool, trouble error) {
	s := r.scan
	s.claiming.Lock()
	defer s.claiming.Unlock()
	if s.set.pattern == "" {
		return false, os.ErrClosed
	}
	if look || time.Since(s.looked) > time.Second {
		trouble, s.looked = s.set.update(), time.Now()
	}
	r.part, r.held, r.lead, r.last, r.skim.active = &part{input: &input{layout: &format.Layout{Format: format.JSONL}}}, nil, 0, false, false
	for _, f := range s.set.files {
		if f.stalled < 0 {
			break // later files wait until this one's copy is found
		}
		if f.copying || f.offset == f.size || f.stalled == f.size && !f.ended() {
			if f.packed && !f.copying {
				f.close()
			}
			continue
		}
		var err error
		if found, err = r.take(f); found || f.stalled < 0 {
			break
		}
		f.stalled, trouble = f.size, cmp.Or(trouble, err)
		if err != nil {
			f.stalled = 0
		}
	}
	if found = found || len(s.set.lost) > 0 || !s.begun; found {
		r.rejects, r.position, s.set.lost, s.begun = s.set.lost, s.set.position(), nil, true
	}
	return found, trouble
}

// take reads the next whole records of a file, and reports whether it has got further.
func (r *followReader) take(f *followed) (bool, error) {
	source, from, line := r.scan.source, f.offset, f.line
	if f.input == nil {
		_, start, err := source.lay(f, fileSample)
		if f.input == nil {
			return false, err
		}
		if from == 0 {
			from, line = start, int64(f.input.layout.Line)
		}
	}
	layout := f.input.layout
	for size := int64(chunkSize); ; size *= 8 {
		// One read gets the records and what comes before them, which shows that the file is the same.
		back, n := min(from, markBytes), min(size, f.size-from)
		r.reserve(int(back + max(n, 0) + 1))
		buf := r.buf[:back+max(n, 0)]
		_, err := f.file.ReadAt(buf, from-back)
		if errors.Is(err, io.EOF) || err == nil && f.offset > 0 && xxh3.Hash(buf[:back]) != f.tail {
			f.stalled = -1
			return false, nil
		} else if err != nil {
			return false, readError(f.path, err)
		}
		raw := bytes.TrimLeft(buf[back:], "\x00") // truncation leaves a hole if the writer does not append
		hole, all, tooLong := len(buf)-int(back)-len(raw), from+n >= f.size, size > format.MaxRecord
		if r.last = all && f.ended() || tooLong; !all && tooLong || !r.last {
			raw = raw[:bytes.LastIndexByte(raw, '\n')+1]
		}
		text := endLine(source.recode(raw))
		if !r.last && layout.Spans() && (layout.Format == format.Baskets || bytes.IndexByte(text, '"') >= 0) {
			probe := source.schema.NewDecoder(layout, nil, false).Decode(text[:len(text):len(text)], false)
			text, raw = text[:probe.Used], raw[:lineOffset(raw, probe.Lines)]
		}
		used := hole + len(raw)
		if used == 0 && tooLong {
			r.scan.set.lost, used = append(r.scan.set.lost, Reject{Reason: fmt.Errorf("%s: line %d: %s", f.path, line+1, recordTooLong)}), int(n)
		} else if used == 0 && all {
			return false, nil
		} else if used == 0 {
			continue
		}
		if len(f.head) < markBytes {
			f.head = bytesBefore(f.file, min(from+int64(used), markBytes))
		}
		end := int(back) + used
		f.offset, f.line, f.tail = from+int64(used), line+int64(bytes.Count(text, []byte("\n"))), xxh3.Hash(buf[max(end-markBytes, 0):end])
		r.part, r.held = &part{input: &input{name: f.path, layout: layout}, line: int(line)}, text
		r.scan.done.Add(int64(used))
		return true, nil
	}
}

func (r *followReader) Settle() (Settled, error) {
	settled, err := r.reader.Settle()
	settled.Rejects, settled.Position = append(r.rejects, settled.Rejects...), r.position
	return settled, err
}
