package pgwire

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/sql"
)

// The start and the end of the binary format.
const (
	binarySignature = "PGCOPY\n\xff\r\n\x00"
	binaryHeader    = binarySignature + "\x00\x00\x00\x00\x00\x00\x00\x00"
	binaryTrailer   = "\xff\xff"
)

// copyFormat is how the rows of a COPY are written.
type copyFormat struct {
	binary, csv, jsonl bool // if none, it is PostgreSQL's text
	header             bool
	delimiter, quote   byte
	null               string
	// special marks the bytes that a plain field cannot hold.
	special [256]bool
}

func readCopyFormat(options []*sql.Option) (*copyFormat, error) {
	given := map[string]string{}
	for _, o := range options {
		if !slices.Contains([]string{"format", "header", "delimiter", "null", "quote", "escape", "encoding", "freeze"}, o.Name.Name) {
			return nil, sql.Errorf(o, "the option %s is not supported with STDIN or STDOUT", o.Name.Name).Hintf("use FORMAT, HEADER, DELIMITER, NULL or QUOTE")
		}
		given[o.Name.Name] = o.Value.(*sql.Literal).Text
	}
	f := &copyFormat{header: slices.Contains([]string{"true", "on", "1"}, given["header"])}
	delimiter, quote := "\t", cmp.Or(given["quote"], `"`)
	switch name := strings.ToLower(given["format"]); name {
	case "", "text":
		f.null, quote = `\N`, `\`
	case "csv":
		f.csv, delimiter = true, ","
	case "binary", "jsonl":
		f.binary, f.jsonl, f.header = name == "binary", name == "jsonl", false
	default:
		return nil, failf(invalidValue, "COPY has no format %s", name).hintf("use text, csv, binary or jsonl")
	}
	if null, ok := given["null"]; ok {
		f.null = null
	}
	delimiter = cmp.Or(given["delimiter"], delimiter)
	switch encoding := strings.ToLower(given["encoding"]); {
	case len(delimiter) != 1 || len(quote) != 1 || delimiter == quote || strings.ContainsAny(delimiter+quote, "\r\n"):
		return nil, failf(invalidValue, "DELIMITER and QUOTE must be two different characters of one byte, and neither a line's end")
	case !slices.Contains([]string{"", "true", "on", "1", "false", "off", "0"}, given["header"]):
		return nil, failf(notSupported, "HEADER %s is not supported", given["header"]).hintf("use true or false")
	case cmp.Or(given["escape"], quote) != quote:
		return nil, failf(notSupported, "an ESCAPE other than the QUOTE is not supported")
	case encoding != "" && encoding != "utf8" && encoding != "utf-8":
		return nil, failf(notSupported, "an ENCODING other than UTF8 is not supported")
	}
	f.delimiter, f.quote = delimiter[0], quote[0]
	for _, c := range []byte{f.delimiter, f.quote, '\r', '\n'} {
		f.special[c] = true
	}
	return f, nil
}

// codes returns the format of the whole, and of each of n columns, as a client is told them.
func (f *copyFormat) codes(n int) (byte, []uint16) {
	if f.binary {
		return 1, slices.Repeat([]uint16{1}, n)
	}
	return 0, make([]uint16, n)
}

// appendLine appends a row of cells as text or CSV.
func (f *copyFormat) appendLine(buf []byte, cells []*batch.Vector, row int) []byte {
	for i, v := range cells {
		if i > 0 {
			buf = append(buf, f.delimiter)
		}
		if v.IsNull(row) {
			buf = append(buf, f.null...)
		} else {
			buf = f.appendField(buf, v.Text(row))
		}
	}
	return append(buf, '\n')
}

func (f *copyFormat) appendField(buf, s []byte) []byte {
	plain := !f.csv || string(s) != f.null && string(s) != `\.`
	for _, c := range s {
		plain = plain && !f.special[c]
	}
	if plain {
		return append(buf, s...)
	}
	if f.csv {
		buf = append(buf, f.quote)
	}
	for _, c := range s {
		if f.csv && c == f.quote || !f.csv && f.special[c] {
			buf = append(buf, f.quote)
		}
		if at := strings.IndexByte("\n\r\t", c); at >= 0 && !f.csv && f.special[c] {
			c = "nrt"[at]
		}
		buf = append(buf, c)
	}
	if f.csv {
		buf = append(buf, f.quote)
	}
	return buf
}

// encoding returns what turns rows into messages of COPY's data, one for each.
func (f *copyFormat) encoding(r engine.Result) func([]byte, *batch.Batch) []byte {
	if !f.jsonl {
		code, _ := f.codes(0)
		return newEncoder(r, formats{int16(code)}, f).append
	}
	lines, _ := format.NewEncoder(format.JSONL, r.Fields, r.Zone) // any fields suit it
	lines.OmitLastZero = r.Revision
	var text []byte
	return func(buf []byte, b *batch.Batch) []byte {
		text = lines.Append(text[:0], b)
		for line := range bytes.Lines(text) {
			buf, _ = (&pgproto3.CopyData{Data: line}).Encode(buf) // a value is far below a message's limit
		}
		return buf
	}
}

func (c *conn) copyOut(ctx context.Context, st *sql.Copy) (int64, error) {
	f, err := readCopyFormat(st.Options)
	if err != nil {
		return 0, err
	}
	cursor, err := c.session.Start(ctx, st.Rows, f.encoding)
	if err != nil {
		return 0, err
	}
	defer cursor.Close()
	code, codes := f.codes(len(cursor.Fields))
	c.sendNotices()
	c.send(&pgproto3.CopyOutResponse{OverallFormat: code, ColumnFormatCodes: codes})
	if f.header {
		var names []*batch.Vector
		for _, field := range cursor.Fields {
			names = append(names, batch.VectorOf(batch.Text.Type(), field.Name))
		}
		c.send(&pgproto3.CopyData{Data: f.appendLine(nil, names, 0)})
	}
	p, rows, trailer := &portal{cursor: cursor}, int64(0), binaryTrailer
	if f.binary { // clients that read row by row expect the header in the message of the first
		encode := f.encoding(cursor.Result)
		rows, err = c.pour(ctx, p, 1, false, func(buf []byte, b *batch.Batch) []byte {
			buf, _ = (&pgproto3.CopyData{Data: append([]byte(binaryHeader), encode(nil, b)[5:]...)}).Encode(buf)
			return buf
		})
		if err != nil {
			return 0, err
		} else if rows == 0 {
			trailer = binaryHeader + trailer
		}
	}
	more, err := c.pour(ctx, p, math.MaxInt64, true, f.encoding(cursor.Result))
	if err != nil {
		return 0, err
	}
	if f.binary {
		c.send(&pgproto3.CopyData{Data: []byte(trailer)})
	}
	c.send(&pgproto3.CopyDone{})
	return rows + more, nil
}

func (c *conn) copyIn(ctx context.Context, st *sql.Copy) (int64, error) {
	f, err := readCopyFormat(st.Options)
	if err != nil {
		return 0, err
	}
	fields, err := c.session.Describe(sql.SelectFrom(st.Name, st.Columns...))
	if err != nil {
		return 0, err
	}
	code, codes := f.codes(len(fields))
	c.send(&pgproto3.CopyInResponse{OverallFormat: code, ColumnFormatCodes: codes})
	if err := c.flush(); err != nil {
		return 0, err
	}
	in := &copyReader{wire: &c.wire}
	defer in.detach()
	if f.jsonl {
		return c.session.Exec(ctx, st, in, nil)
	}
	return c.session.Load(ctx, st.Name, st.Columns, func(wanted []batch.Field) (connect.Source, error) {
		return &copySource{Stored: connect.Stored{Name: st.Name.Name, Fields: wanted}, copyFormat: f, in: in, zone: c.session.Zone()}, nil
	})
}

// copyReader gives the data of a client's COPY messages, straight from the socket.
type copyReader struct {
	mu sync.Mutex // held during a read, which may be on any goroutine
	*wire
	err error
}

func (r *copyReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.err == nil && r.unread == 0 {
		r.err = r.advance()
	}
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.in.Read(p[:min(len(p), r.unread)])
	if r.unread -= n; err != nil {
		r.err = cutOff()
	}
	return n, r.err
}

func cutOff() error { return failf(connectionFailure, "the connection ended in the middle of COPY") }

func (r *copyReader) advance() error {
	switch kind, err := r.next(); {
	case err != nil:
		return cutOff()
	case kind == 'c':
		return io.EOF
	case kind == 'f':
		var m pgproto3.CopyFail
		_ = r.decode(&m, maxGreeting) // its reason is only a courtesy
		return failf(queryCanceled, "the client gave up COPY: %s", m.Message)
	case kind != 'd' && (kind != 'S' && kind != 'H' || r.unread > 0):
		return failf(protocolViolation, "a message of type %q came in the middle of COPY", kind)
	}
	return nil
}

// detach takes the connection back, even from a read that is waiting.
func (r *copyReader) detach() {
	if !r.mu.TryLock() {
		ended, end := context.WithCancel(context.Background())
		end()
		defer r.interruptible(ended)()
		r.mu.Lock()
	}
	r.err = io.ErrClosedPipe
	r.mu.Unlock()
}
