package httpapi

import (
	"context"
	"fmt"
	"io"
	"maps"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
)

// counters are the figures of the HTTP server itself.
type counters struct {
	started        time.Time
	active, pushed atomic.Int64

	mu       sync.Mutex
	requests map[outcome]*tally
}

type outcome struct {
	route  string
	status int
}

type tally struct {
	count int64
	took  time.Duration
}

func (c *counters) count(route string, status int, took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := outcome{route, status}
	if c.requests[key] == nil {
		c.requests[key] = &tally{}
	}
	c.requests[key].count++
	c.requests[key].took += took
}

// exposition gathers samples in Prometheus's text format, by family. A family is a
// counter if its name ends in _total.
type exposition map[string]*family

type family struct {
	help    string
	samples []string
}

// add takes labels as names and values in turn.
func (e exposition) add(name, help string, value float64, labels ...string) {
	if e[name] == nil {
		e[name] = &family{help: help}
	}
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, pair[0]+`="`+strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(strings.ToValidUTF8(pair[1], "\ufffd"))+`"`)
	}
	sample := strings.TrimSuffix(name+"{"+strings.Join(pairs, ",")+"}", "{}")
	e[name].samples = append(e[name].samples, sample+" "+strconv.FormatFloat(value, 'f', -1, 64)+"\n")
}

func (e exposition) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(e)) {
		kind := "gauge"
		if strings.HasSuffix(name, "_total") {
			kind = "counter"
		}
		slices.Sort(e[name].samples)
		fmt.Fprintf(&text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n%s", name, e[name].help, kind, strings.Join(e[name].samples, ""))
	}
	return text.String()
}

func (s *Server) metrics(x *exchange) error {
	e := exposition{}
	s.counters.expose(e)
	exposeRuntime(e)
	if err := exposeObjects(x.Context(), e, s.DB.Session(engine.Config{Threads: 1})); err != nil {
		return err
	}
	x.w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, err := io.WriteString(x.w, e.String())
	return err
}

func (c *counters) expose(e exposition) {
	e.add("process_start_time_seconds", "When the server started, since the Unix epoch.", float64(c.started.Unix()))
	e.add("riffle_http_active_requests", "Requests being answered.", float64(c.active.Load()))
	e.add("riffle_http_pushed_bytes_total", "Unpacked bytes of the pushes that were accepted.", float64(c.pushed.Load()))
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, t := range c.requests {
		labels := []string{"route", key.route, "status", strconv.Itoa(key.status)}
		e.add("riffle_http_requests_total", "Requests answered.", float64(t.count), labels...)
		e.add("riffle_http_request_seconds_total", "Time spent on the requests answered.", t.took.Seconds(), labels...)
	}
}

func exposeRuntime(e exposition) {
	for _, m := range [][3]string{
		{"/sched/goroutines:goroutines", "go_goroutines", "Goroutines that exist."},
		{"/gc/heap/live:bytes", "go_gc_heap_live_bytes", "Heap in use after the last collection."},
		{"/memory/classes/total:bytes", "go_memory_classes_total_bytes", "Memory mapped by the runtime."},
		{"/gc/cycles/total:gc-cycles", "go_gc_cycles_total", "Garbage collections."},
	} {
		sample := []metrics.Sample{{Name: m[0]}}
		metrics.Read(sample)
		e.add(m[1], m[2], float64(sample[0].Value.Uint64()))
	}
}

// exposeObjects makes a family of each column of figures, in each system table whose
// first column is the name of what a row is about.
func exposeObjects(ctx context.Context, e exposition, s *engine.Session) error {
	for _, o := range s.Objects() {
		if !o.System || o.Fields[0].Name != "name" {
			continue
		}
		table := o.Name.Name
		err := eachRow(ctx, s, "SELECT * FROM "+table, func(fields []batch.Field, row []any) {
			name, _ := row[0].(string)
			for i, f := range fields {
				if suffix, value, ok := figure(table, f, row[i]); ok {
					e.add(strings.TrimSuffix(table, "s")+"_"+suffix, "From the column "+f.Name+" of "+table+".", value, "name", name)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// figure returns a value of a system table as a number, and how its family's name ends.
func figure(table string, f batch.Field, value any) (suffix string, x float64, ok bool) {
	if f.Name == "error" {
		if value != nil {
			x = 1
		}
		return "failing", x, true
	}
	switch value := value.(type) {
	case float64:
		return f.Name, value, true
	case batch.Period:
		return f.Name + "_seconds", float64(value.Length()) / 1e6, true
	case int64:
		if f.Type.Kind == batch.Timestamp {
			return f.Name + "_timestamp_seconds", float64(value) / 1e6, true
		}
		if f.Name == "rejected" || f.Name == "rows" && slices.Contains([]string{"riffle_streams", "riffle_views", "riffle_cubes", "riffle_sinks", "riffle_sites"}, table) {
			return f.Name + "_total", float64(value), true
		}
		return f.Name, float64(value), true
	}
	return "", 0, false
}
