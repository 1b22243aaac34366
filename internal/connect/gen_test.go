package connect

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

func scanGenerator(ctx context.Context, t *testing.T, uri string, opts Options, columns ...int) (Info, Scan) {
	source, err := openGenerator(uri, opts, Env{})
	if err != nil {
		t.Fatal(err)
	}
	scan, err := source.Scan(ctx, columns)
	if err != nil {
		t.Fatal(err)
	}
	return source.Info(), scan
}

// sumGenerated returns the number of rows and the sum of their hashes, using several readers.
func sumGenerated(t *testing.T, scan Scan, readers int) (rows int, sum uint64) {
	var turn sync.Mutex
	var group sync.WaitGroup
	for range readers {
		r := scan.Reader()
		group.Go(func() {
			turn.Lock()
			defer turn.Unlock()
			err := r.Claim()
			for ; err == nil; err = r.Claim() {
				turn.Unlock()
				b := r.Decode()
				hashes := batch.Hash(nil, b.Cols, b.Len)
				turn.Lock()
				for _, h := range hashes {
					rows, sum = rows+1, sum+h
				}
			}
			if !errors.Is(err, io.EOF) {
				t.Error(err)
			}
		})
	}
	group.Wait()
	return rows, sum
}

func TestGeneratorsGiveTheirRows(t *testing.T) {
	for _, g := range Generators() {
		sums := map[uint64]bool{}
		for _, readers := range []int{1, 3} {
			info, scan := scanGenerator(t.Context(), t, "gen://"+g.Name, Options{"rows": 1e4, "seed": int64(5)}, 1, 0)
			rows, sum := sumGenerated(t, scan, readers)
			sums[sum] = true
			if done, total := scan.Progress(); rows != 1e4 || done != total || info.Live || info.Time == "" && g.Name != "linear-road/history" || len(sums) > 1 {
				t.Errorf("%s gave %d rows, progress %d of %d, %d sums and %+v", g.Name, rows, done, total, len(sums), info)
			}
		}
	}
}

func TestGeneratorEvents(t *testing.T) {
	for name, want := range map[string]int{"nexmark": 103, "nexmark/person": 3, "nexmark/auction": 8, "nexmark/bid": 92} {
		_, scan := scanGenerator(t.Context(), t, "gen://"+name, Options{"events": int64(103)})
		if rows, _ := sumGenerated(t, scan, 1); rows != want {
			t.Errorf("%s has %d of 103 events, want %d", name, rows, want)
		}
	}
}

func TestEndlessGeneratorStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	info, scan := scanGenerator(ctx, t, "gen://flows", nil, 0)
	r := scan.Reader()
	before := r.Claim()
	cancel()
	if after := r.Claim(); before != nil || !errors.Is(after, context.Canceled) || !info.Live || !info.Endless {
		t.Errorf("claims gave %v, then %v, from %+v", before, after, info)
	}
}

func TestGeneratorMistakes(t *testing.T) {
	for _, c := range []struct {
		name string
		opts Options
		want string
	}{
		{"flow", nil, `did you mean "flows"?`},
		{"weather", nil, "use one of baskets, flows"},
		{"flows", Options{"row": int64(1)}, `no option row; did you mean "rows"?`},
		{"flows", Options{"events": int64(1)}, "no option events"},
		{"flows", Options{"rows": int64(-1)}, "rows must be a whole number from 0"},
		{"flows", Options{"rows": 1.5}, "rows must be a whole number"},
		{"flows", Options{"seed": "a"}, "seed must be a whole number"},
		{"flows", Options{"per_second": int64(0)}, "per_second must be a number from 0.001"},
		{"nexmark", Options{"rows": int64(1), "events": int64(1)}, "give only one"},
		{"baskets", Options{"items": int64(20)}, "need at least 40 items"},
	} {
		if _, err := openGenerator("gen://"+c.name, c.opts, Env{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %v gave the error %v, want %q", c.name, c.opts, err, c.want)
		}
	}
}
