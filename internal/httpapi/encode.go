package httpapi

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/relay"
)

// contentTypes has the media type of each format.
func contentTypes() map[string]string {
	return map[string]string{
		"jsonl":       linesType,
		"csv":         "text/csv; charset=utf-8",
		"tsv":         "text/tab-separated-values; charset=utf-8",
		"spreadsheet": "text/vnd.riffle.spreadsheet+csv; charset=utf-8",
		"parquet":     "application/vnd.apache.parquet",
		"baskets":     "text/vnd.riffle.baskets; charset=utf-8",
		"events":      "application/vnd.riffle.events+ndjson",
		"batches":     "application/vnd.riffle.batches",
	}
}

// chooseFormat follows the query string, or else the first known type that is accepted.
func chooseFormat(r *http.Request) (string, error) {
	types := contentTypes()
	if name := r.URL.Query().Get("format"); types[name] != "" {
		return name, nil
	} else if name != "" {
		return "", refuse(http.StatusBadRequest, "there is no format %s; use one of %s", name, strings.Join(slices.Sorted(maps.Keys(types)), ", "))
	}
	for accepted := range strings.SplitSeq(r.Header.Get("Accept"), ",") {
		kind, _, _ := mime.ParseMediaType(accepted)
		for name, full := range types {
			if known, _, _ := strings.Cut(full, ";"); known == kind {
				return name, nil
			}
		}
	}
	return "jsonl", nil
}

const (
	// heldBytes is how much of a result that is not live is held back, so that an
	// early error gets its own status.
	heldBytes  = 64 << 10
	maxNotices = 20
)

// encode answers with rows alone, as riffle run prints them.
func (s *Server) encode(x *exchange, sc *script, config engine.Config, name string) error {
	var notices []string
	config.Notice = func(text string) { notices = append(notices[:min(len(notices), maxNotices-1)], text) }
	config.Reject = func(connect.Reject) {}
	q, err := s.begin(x, config)
	if err != nil {
		return err
	}
	defer q.end()
	held := bufio.NewWriterSize(x.w, heldBytes)
	encode := engine.Encode(held, name)
	err = q.run(sc, func(r engine.Result) (engine.Sink, error) {
		sink, err := encode(r)
		if err != nil || !r.Live {
			return sink, err
		}
		return flushing{sink, func() error { return cmp.Or(held.Flush(), x.w.Flush()) }}, nil
	})
	if err != nil && x.w.status == 0 {
		return err
	}
	remark := x.w.Header().Add
	if x.w.status != 0 {
		remark = func(name, value string) { x.w.Header().Add(http.TrailerPrefix+name, value) }
	}
	for _, text := range notices {
		remark("Riffle-Notice", text)
	}
	if n := q.Stats().Rejected; n > 0 {
		remark("Riffle-Rejected", strconv.FormatInt(n, 10))
	}
	if err == nil {
		return held.Flush()
	}
	problem := relay.ProblemOf(err, sc.SQL)
	if name == "jsonl" {
		x.failure = err
		remark(errorTrailer, problem.Code)
		return cmp.Or(writeJSON(held, failure{problem}), held.Flush())
	}
	_, _ = fmt.Fprint(held, "riffle: ") // the connection is about to be broken anyway
	_, _ = writeJSON(held, failure{problem}), held.Flush()
	return err
}

// flushing passes on the rows of a live result as they come.
type flushing struct {
	engine.Sink
	flush func() error
}

func (s flushing) Flush() error { return cmp.Or(s.Sink.Flush(), s.flush()) }
