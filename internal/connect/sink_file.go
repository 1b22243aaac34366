package connect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/store"
)

// fileSink appends to a file, exactly once. Its position is the length that the file
// had after the last delivery, and its whole path, since the next process may start in
// another folder. After a crash the file may be longer, with the start of what is now
// delivered again; those bytes are recognised and kept, so it never shrinks.
type fileSink struct {
	path    string
	guard   *Guard
	encoder *format.Encoder
	header  []byte
	text    []byte

	file *os.File
	at   int64 // where the next result belongs
	size int64
}

// OpenFileSink returns a destination that appends to a CSV, TSV or JSONL file.
func OpenFileSink(path string, opts Options, out Outflow, env Env) (Destination, error) {
	formats := []string{format.CSV, format.TSV, format.JSONL, "spreadsheet"}
	name := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if name == "ndjson" {
		name = format.JSONL
	}
	for _, option := range slices.Sorted(maps.Keys(opts)) {
		if option != "format" {
			return nil, &OptionError{option, fmt.Sprintf("a sink into a file has no option %s; its one option is format", option)}
		}
		if err := textOption(func(s string) (err error) { name, err = chooseWord(s, formats); return err })(opts[option]); err != nil {
			return nil, &OptionError{option, "format: " + err.Error()}
		}
	}
	if name == format.Parquet {
		return nil, errors.New("a Parquet file cannot be added to, as a sink must; write one with COPY (query) TO 'path'")
	} else if !slices.Contains(formats, name) {
		return nil, fmt.Errorf("cannot tell the format of %s; end its name with .csv, .tsv or .jsonl, or add WITH (format => 'csv')", path)
	}
	path, err := ExpandHome(path)
	if err != nil {
		return nil, err
	}
	encoder, err := format.NewEncoder(name, out.Fields, out.Zone)
	if err != nil {
		return nil, err
	}
	encoder.OmitLastZero = out.Revision
	return &fileSink{path: path, guard: env.Guard, encoder: encoder, header: encoder.Header(nil)}, nil
}

func (s *fileSink) position() []byte { return fmt.Appendf(nil, "%d %s", s.at, s.path) }

func (s *fileSink) Prepare(_ context.Context, position []byte) (_ []byte, err error) {
	if position != nil {
		at, path, _ := strings.Cut(string(position), " ")
		if s.at, err = strconv.ParseInt(at, 10, 64); err != nil {
			return nil, ErrPosition
		}
		s.path = path
		return position, s.open()
	}
	if s.path, err = absolute(s.path); err != nil {
		return nil, err
	}
	if err := s.open(); err != nil {
		return nil, err
	}
	head, err := s.read(0, len(s.header))
	if err == nil && s.size > 0 && !bytes.Equal(head, s.header) {
		err = fmt.Errorf("it is there already with another header than %q; remove it, or name another file", bytes.TrimSpace(s.header))
	}
	if err == nil {
		err = s.skipToEnd()
	}
	if err == nil {
		err = s.write(nil)
	}
	return s.position(), errors.Join(err, s.file.Sync())
}

func (s *fileSink) open() (err error) {
	if err := s.guard.Path(s.path); err != nil {
		return err
	}
	if info, err := os.Stat(s.path); err == nil && !info.Mode().IsRegular() {
		return &Refusal{Err: errors.New("it is not an ordinary file"), Final: true}
	}
	if s.file, err = os.OpenFile(s.path, os.O_RDWR|os.O_CREATE, 0o666); err != nil {
		return errors.Unwrap(err)
	}
	if err := store.LockFile(s.file); errors.Is(err, store.ErrLocked) {
		return errors.New("another sink is writing to it")
	}
	if s.size, err = s.file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	return store.SyncFolder(filepath.Dir(s.path))
}

// read returns up to n bytes from an offset.
func (s *fileSink) read(offset int64, n int) ([]byte, error) {
	p := make([]byte, max(min(int64(n), s.size-offset), 0))
	_, err := s.file.ReadAt(p, offset)
	return p, err
}

// skipToEnd makes the next result follow whatever the file holds, on a line of its own.
func (s *fileSink) skipToEnd() error {
	last, err := s.read(max(s.size-1, 0), 1)
	if s.at = s.size; err != nil || len(last) == 0 || last[0] == '\n' {
		return err
	}
	return s.write([]byte("\n"))
}

// follow notices that the file has been moved away or emptied, as by logrotate.
func (s *fileSink) follow() (err error) {
	held, err := s.file.Stat()
	if err != nil {
		return err
	}
	s.size = held.Size()
	if named, err := os.Stat(s.path); err != nil || !os.SameFile(held, named) {
		if err := errors.Join(s.Close(false), s.open()); err != nil {
			return err
		}
	}
	if s.size < s.at {
		return s.skipToEnd()
	}
	return nil
}

func (s *fileSink) Deliver(_ context.Context, parts []Part) ([]byte, error) {
	if err := s.follow(); err != nil {
		return nil, err
	}
	s.text = s.text[:0]
	for _, part := range parts {
		for _, rows := range part.Shown() {
			s.text = s.encoder.Append(s.text, rows)
		}
	}
	if len(s.text) == 0 {
		return s.position(), nil
	}
	if err := s.write(s.text); err != nil {
		return nil, err
	}
	return s.position(), s.file.Sync()
}

// write puts text where the next result belongs, unless another's bytes are there.
// It writes even what is there already, since that may never have reached the disk.
func (s *fileSink) write(text []byte) error {
	whole := text
	if s.at == 0 {
		whole = slices.Concat(s.header, text)
	}
	found, err := s.read(s.at, len(whole))
	if err != nil {
		return err
	}
	for i, b := range found {
		if b != whole[i] && b != 0 { // a power cut may leave zeros
			if err := s.skipToEnd(); err != nil {
				return err
			}
			return s.write(text)
		}
	}
	if _, err := s.file.WriteAt(whole, s.at); err != nil {
		return errors.Unwrap(err)
	}
	s.at += int64(len(whole))
	s.size = max(s.size, s.at)
	return nil
}

func (s *fileSink) Close(bool) error {
	file := s.file
	if s.file = nil; file == nil {
		return nil
	}
	return file.Close()
}
