package httpapi

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/klauspost/compress/zstd"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
)

const (
	maxKey    = 255      // the bytes of an Idempotency-Key
	maxWindow = 64 << 20 // the memory that a zstd frame may ask for

	smallerPushes = "send the rows in several pushes, or raise --max-body"
)

// push reads to the end of a body that it refuses, if that is near: many clients send all before
// they listen, and would otherwise see a reset connection in place of the reason.
func (s *Server) push(x *exchange) error {
	sent := bound(patient{x}, s.MaxBody, "the push", smallerPushes)
	if x.ContentLength > s.MaxBody {
		return sent.tooLarge
	}
	err := s.store(x, sent)
	if err != nil && sent.err == nil && x.ContentLength > 0 && x.Header.Get("Expect") == "" {
		_, _ = io.Copy(io.Discard, sent) // the refusal stands, however this ends
	}
	return err
}

func (s *Server) store(x *exchange, sent *bounded) error {
	key := x.Header.Get("Idempotency-Key")
	if len(key) > maxKey {
		return refuse(http.StatusBadRequest, "the Idempotency-Key has %d bytes; the most is %d", len(key), maxKey)
	}
	if coding := x.Header.Get("Content-Encoding"); !slices.Contains([]string{"", "identity", "gzip", "zstd"}, strings.ToLower(coding)) {
		return refuse(http.StatusUnsupportedMediaType, "the Content-Encoding %s is not known; use gzip or zstd", coding)
	}
	var rows int64
	text, kind, err := uploaded(sent, x.Header.Get("Content-Type"))
	if err == nil {
		text, err = unpack(text)
	}
	if kind == curlType {
		text = &unjoined{body: text}
	}
	unpacked := bound(text, s.MaxBody, "the push, when unpacked,", smallerPushes)
	if err == nil {
		rows, err = s.DB.Push(x.Context(), x.PathValue("name"), unpacked, pushOptions(x.Request, kind), key)
	}
	switch {
	case err == nil:
		s.counters.pushed.Add(s.MaxBody - unpacked.left)
		return x.answer(map[string]int64{"rows": rows})
	case sent.err != nil || unpacked.err != nil:
		return cmp.Or(sent.err, unpacked.err)
	}
	return refuse(s.pushStatus(x.PathValue("name"), err), "%v", err)
}

// pushStatus tells the failures that a retry may mend from the pusher's own.
func (s *Server) pushStatus(name string, err error) int {
	data, _ := errors.AsType[*engine.DataError](err)
	_, disk := errors.AsType[*fs.PathError](err)
	_, fault := errors.AsType[*engine.Fault](err)
	named := func(o engine.Description) bool { return strings.EqualFold(o.Name.Name, name) }
	switch {
	case fault:
		return http.StatusInternalServerError
	case disk || s.unavailable(err):
		return http.StatusServiceUnavailable
	case errors.Is(err, db.ErrKeyReused) || data != nil && data.Cause == engine.Duplicate:
		return http.StatusConflict
	case data != nil && data.Cause == engine.Oversized:
		return http.StatusRequestEntityTooLarge
	case data == nil && !slices.ContainsFunc(s.DB.Session(engine.Config{}).Objects(), named):
		return http.StatusNotFound
	}
	return http.StatusBadRequest
}

// unavailable reports whether an error is due to the state of the server.
func (s *Server) unavailable(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, db.ErrClosed) || errors.Is(err, engine.ErrNoRoom) || s.DB.Err() != nil
}

// pushOptions returns the options of read() that the query string and the type give.
func pushOptions(r *http.Request, kind string) connect.Options {
	options := connect.Options{}
	switch kind {
	case "text/csv":
		options["format"] = "csv"
	case "text/tab-separated-values":
		options["format"] = "tsv"
	case linesType, "application/jsonl":
		options["format"] = "jsonl"
	}
	for name, values := range r.URL.Query() {
		options[name] = values[0]
		if flag, err := strconv.ParseBool(values[0]); err == nil && (name == "header" || name == "units") {
			options[name] = flag
		} else if n, err := strconv.ParseInt(values[0], 10, 64); err == nil && name == "header_rows" {
			options[name] = n
		}
	}
	return options
}

// unpack undoes gzip or zstd. Sources would do so too, but beyond the reach of the
// limit on size, so what they would unpack further is refused.
func unpack(r io.Reader) (io.Reader, error) {
	text, err := connect.Decompress(bufio.NewReader(r), zstd.WithDecoderMaxWindow(maxWindow))
	if err == nil && connect.Packing(text) != "" {
		return nil, errors.New("the push is compressed twice; compress it once")
	}
	return text, err
}
