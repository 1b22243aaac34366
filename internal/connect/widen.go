package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/format"
)

// decide looks further for a value that shows how to read the columns whose
// values have so far had two meanings. If it finds one, the error is a misfit.
func (s *fileSource) decide(columns []int) error {
	schema := s.current()
	doubt := schema.Undecided(columns)
	if doubt == nil {
		return nil
	}
	doubt = fmt.Errorf("%s: %w", s.name, doubt)
	if s.pipe != nil {
		return doubt
	}
	wider := schema
	err := s.search(nil, func(r *reader) bool {
		wider = wider.Learn(r.layout, r.text)
		return wider.Undecided(columns) == nil
	})
	if err == nil && wider.Undecided(columns) == nil {
		return &misfitError{doubt, s, schema, wider}
	}
	return cmp.Or(err, doubt)
}

// misfitError is a sound record that the inferred columns are too narrow for.
type misfitError struct {
	error
	source       *fileSource
	tried, wider *format.Schema
}

func (s *fileSource) Widen(err error) bool {
	var misfit *misfitError
	if !errors.As(err, &misfit) || misfit.source != s {
		return false
	}
	s.merge(misfit.wider)
	_, changed := misfit.tried.Merge(misfit.wider)
	return changed
}

func (s *fileSource) merge(wider *format.Schema) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.schema, _ = s.schema.Merge(wider); s.pipe != nil {
		s.schema = s.schema.Freeze()
	}
}

func (s *fileSource) Discover(name string) (bool, error) {
	isName := func(key string) bool { return strings.EqualFold(key, name) }
	if s.pipe != nil || s.current().Declared() || !s.hasKeys() {
		return false, nil
	}
	for {
		err := s.search(nil, func(r *reader) bool {
			i := slices.IndexFunc(r.decoded.Novel, isName)
			if i >= 0 {
				s.merge(r.scan.schema.With(r.decoded.Novel[i]).Learn(r.layout, r.text))
			}
			return i >= 0
		})
		if !s.Widen(err) {
			return s.has(name), err
		}
	}
}

// search decodes some columns until done is true after a chunk. It passes over bad records.
func (s *fileSource) search(columns []int, done func(*reader) bool) error {
	scan := s.newScan(context.Background(), columns)
	scan.skip, scan.trial = true, true
	return scan.until(done)
}

// until reads chunks until done is true after one, and closes the scan.
func (s *fileScan) until(done func(*reader) bool) error {
	defer s.Close() //nolint:errcheck // only read
	for r := (&reader{scan: s}); ; {
		if err := r.Claim(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		r.Decode()
		if _, err := r.Settle(); err != nil || done(r) {
			return err
		}
	}
}
