package riffle_test

import (
	"context"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/reference"
)

// counted is a source that counts the passes over it.
type counted struct {
	connect.Source
	passes *int
}

func (c counted) Scan(ctx context.Context, columns []int) (connect.Scan, error) {
	*c.passes++
	return c.Source.Scan(ctx, columns)
}

// Queries that are alike in some ways run in one pass, and each gives what it would alone.
func TestSharedQueriesMatchTheReference(t *testing.T) {
	eachSeed(t, 200, func(t *testing.T, r *reference.Random) {
		first := r.Query()
		queries := []*reference.Query{first, first}
		for range 4 {
			q := &reference.Query{Inner: first.Inner, Signed: first.Signed, Window: first.Window, Join: first.Join,
				JoinWindow: first.JoinWindow, Emit: []string{first.Emit, ""}[r.IntN(2)]}
			r.Clauses(q)
			queries = append(queries, q)
		}
		events, others := r.Disorder(r.Events(r.IntN(60))), r.Disorder(r.Others(r.IntN(20)))
		if first.Signed {
			events = r.Retract(events)
		}
		var texts []string
		for _, q := range queries {
			texts = append(texts, q.String())
		}
		script, passes := inZone(r, strings.Join(texts, ";\n")), 0
		tables := map[string]connect.Source{"events": counted{stored(eventFields, events, 1+r.IntN(12)), &passes}, "others": stored(otherFields, others, 3)}
		var got [][][]any
		session := engine.NewSession(engine.Config{Threads: 1 + r.IntN(4), Open: func(uri string) connect.Source { return tables[uri] }})
		err := session.Run(t.Context(), script, func(engine.Result) (engine.Sink, error) {
			at := len(got)
			got = append(got, nil)
			return collector(func(row []any) { got[at] = append(got[at], row) }), nil
		})
		if err != nil || len(got) != len(queries) || passes >= len(queries) {
			t.Fatalf("%s\ngave %d results in %d passes: %v", script, len(got), passes, err)
		}
		for i, q := range queries {
			if diff := mismatch(got[i], q.Run(events, others), q.Ordered && (q.Emit == "" || q.Emit == "SNAPSHOT")); diff != "" {
				t.Fatalf("%s\nquery %d: %s", script, i+1, diff)
			}
		}
	})
}
