package console

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sort"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
)

const demoObjects = `
CREATE STREAM flows (time TIMESTAMP, router TEXT, src INET, dst INET, src_port BIGINT, dst_port BIGINT, proto TEXT,
  packets BIGINT, bytes BIGINT) WITH (retain => '10 minutes', lateness => '1 second');
CREATE STREAM baskets (items TEXT[], time TIMESTAMP) WITH (retain => '10 minutes', lateness => '1 second');
CREATE STREAM trades (time TIMESTAMP, symbol TEXT, price DOUBLE, volume BIGINT) WITH (retain => '10 minutes', lateness => '1 second');

CREATE MATERIALIZED VIEW heavy_pairs AS
  SELECT window_end, src, dst, sum(bytes) AS bytes FROM flows [LAST 1 MINUTE EVERY 2 SECONDS]
  GROUP BY src, dst ORDER BY bytes DESC LIMIT 15;
CREATE MATERIALIZED VIEW bought_together AS
  SELECT window_end, frequent_itemsets(items, support => 0.01, kind => 'maximal', min_size => 2)
  FROM baskets [LAST 1 MINUTE EVERY 5 SECONDS];

CREATE CUBE traffic WITH (grain => '1 minute') AS
  SELECT proto, router, sum(bytes), count(*), approx_count_distinct(src), frequent_items(dst, top => 10, error => 0.005)
  FROM flows GROUP BY proto, ROLLUP (router)`

const (
	demoPast = 3 * time.Minute // of rows, at least, are there from the start
	demoStep = 250 * time.Millisecond
)

// Demo declares made-up streams, with views and a cube on them, in an empty database.
// The function that it returns feeds them until its context ends.
func Demo(ctx context.Context, d *db.DB) (func(context.Context) error, error) {
	if err := d.Session(engine.Config{}).Run(ctx, demoObjects, engine.Encode(io.Discard, "csv")); err != nil {
		return nil, fmt.Errorf("making the demo: %w", err)
	}
	queries := map[string]string{
		"flows":   "SELECT * FROM read('gen://flows', per_second => 200)",
		"baskets": "SELECT * FROM read('gen://baskets', per_second => 100, length => 6, patterns => 10, drift => 30000)",
		"trades":  "SELECT time, symbol, price::DOUBLE, volume FROM read('gen://stocks', per_second => 50, symbols => 5)",
	}
	return func(ctx context.Context) error {
		feeds, feeding := errgroup.WithContext(ctx)
		for name, query := range queries {
			f := &demoFeed{ctx: feeding, db: d, stream: name}
			feeds.Go(func() error { return engine.NewSession(engine.Config{Threads: 1}).Run(feeding, query, f.output) })
		}
		if err := feeds.Wait(); ctx.Err() == nil {
			return fmt.Errorf("feeding the demo: %w", err)
		}
		return nil
	}, nil
}

// demoFeed moves a generator's times to the present, and appends each row when its time comes.
type demoFeed struct {
	op.Discard
	ctx    context.Context
	db     *db.DB
	stream string
	time   int   // the column
	shift  int64 // set by the first row
}

func (f *demoFeed) output(r engine.Result) (engine.Sink, error) {
	f.time = slices.IndexFunc(r.Fields, func(field batch.Field) bool { return field.Name == "time" })
	return f, nil
}

func (f *demoFeed) Lane() op.Lane { return op.Serial(f.add) }

func (*demoFeed) Flush() error { return nil }

func (f *demoFeed) add(b *batch.Batch) error {
	b = b.Clone()
	times := b.Cols[f.time].Ints
	if f.shift == 0 {
		f.shift = time.Now().Add(-demoPast).Truncate(time.Minute).UnixMicro() - times[0]
	}
	for i := range times {
		times[i] += f.shift
	}
	for from := 0; ; time.Sleep(demoStep) {
		now := time.Now().UnixMicro()
		if to := sort.Search(b.Len, func(i int) bool { return times[i] > now }); to > from {
			due := batch.New(b.Types())
			due.Slice(b, from, to)
			if err := f.db.Append(f.ctx, f.stream, []*batch.Batch{due}); err != nil {
				return err
			}
			from = to
		}
		if from == b.Len || f.ctx.Err() != nil {
			return f.ctx.Err()
		}
	}
}
