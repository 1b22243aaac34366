package riffle_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/reference"
	"github.com/riffledb/riffle/internal/sql"
)

func flowOf(t *testing.T, config engine.Config, objects []*plan.Object, texts ...string) (*engine.Flow, []sent) {
	t.Helper()
	out, views := make([]sent, len(texts)), make([]engine.Standing, len(texts))
	for i, text := range texts {
		views[i] = standing(t, text, nil, &out[i])
	}
	return newFlow(t, config, objects, views...), out
}

func arrived(rows []reference.Row, first, at int64) []engine.Arrived {
	return []engine.Arrived{{Rows: batchOf(eventFields, rows), FirstRow: first, At: 1_800_000_000e6 + at}}
}

// A checkpoint that a release has written must load in the next, or else be stale by
// design: if this fails, undo the change to the plans or the state, or raise versionOf or stateVersion.
func TestAStoredCheckpointLoads(t *testing.T) {
	loadsStored(t, "testdata/checkpoint.json.gz", []string{
		"SELECT k, count(*), sum(x), avg(f), max(s), stddev(f), median(f), count(DISTINCT g) FROM events [LAST 9 SECONDS EVERY 2 SECONDS] GROUP BY k EMIT CHANGES",
		"SELECT k, approx_count_distinct(x), approx_quantile(f, 0.5), array_agg(s) FROM events GROUP BY k",
		"SELECT frequent_itemsets(items, support => 0.3) FROM events [LAST 20 ROWS EVERY 5 ROWS]",
		"SELECT frequent_items(s, top => 2, error => 0.1) FROM events [SINCE START EVERY 5 SECONDS]",
		"SELECT g, sum(x) FROM events [SESSION GAP 2 SECONDS PER g] GROUP BY g",
		"SELECT k, sum(f), min(x) FROM signed GROUP BY k ORDER BY 2, 1 LIMIT 2",
		"SELECT id FROM events [LAST 2 ROWS PER k EVERY 4 ROWS]",
		"SELECT id, rx FROM events LEFT JOIN others ON k = rk AND rt BETWEEN t - INTERVAL 3 SECONDS AND t",
		"SELECT id, rx FROM events ASOF JOIN others ON k = rk AND t >= rt",
		"SELECT id, rx FROM events JOIN known ON k = rk",
		"SELECT id, lag(x) OVER w, rank() OVER w, sum(x) OVER w FROM events WINDOW w AS (PARTITION BY k ORDER BY t)",
		"SELECT id FROM events QUALIFY row_number() OVER (PARTITION BY k ORDER BY x, id) <= 2",
	})
}

// loadsStored checks that some views go on from the checkpoint in a file as if they had never stopped.
func loadsStored(t *testing.T, path string, texts []string) {
	t.Helper()
	r := reference.NewRandom(5)
	known := r.Others(8)
	objects, calls := standingObjects(t, known), traffic(r, known)
	whole, want := flowOf(t, engine.Config{}, objects, texts...)
	for _, call := range calls[:len(calls)/3] {
		succeed(t, "before the checkpoint", call(whole))
	}
	sections, saved := map[string][]byte{}, checkpoint{}
	if *update {
		succeed(t, "saving", whole.Save(saved.write))
		for name, section := range saved {
			sections[name] = section.Bytes()
		}
		var file bytes.Buffer
		w := gzip.NewWriter(&file)
		succeed(t, path, errors.Join(json.NewEncoder(w).Encode(sections), w.Close(), os.WriteFile(path, file.Bytes(), 0o644)))
	}
	file, err := os.ReadFile(path)
	succeed(t, path, err)
	unpacked, err := gzip.NewReader(bytes.NewReader(file))
	succeed(t, path, err)
	succeed(t, path, json.NewDecoder(unpacked).Decode(&sections))
	for name, section := range sections {
		saved[name] = bytes.NewBuffer(section)
	}
	loaded, got := flowOf(t, engine.Config{}, objects, texts...)
	succeed(t, "loading", loaded.Load(saved.read))
	for i := range want {
		want[i].steps = nil
	}
	for _, call := range calls[len(calls)/3:] {
		succeed(t, "after it", errors.Join(call(whole), call(loaded)))
	}
	for i, text := range texts {
		if got[i].String() != want[i].String() || len(want[i].steps) == 0 {
			t.Errorf("%s\ngives\n%v\nwant\n%v", text, &got[i], &want[i])
		}
	}
}

func TestACheckpointThatDoesNotFitIsAnError(t *testing.T) {
	const text = "SELECT k, sum(x) FROM events [LAST 9 SECONDS EVERY 2 SECONDS] GROUP BY k"
	objects, saved := standingObjects(t, nil), checkpoint{}
	f, _ := flowOf(t, engine.Config{}, objects, text)
	succeed(t, text, errors.Join(f.Feed("events", arrived(reference.NewRandom(1).Events(20), 0, 0)), f.Save(saved.write)))
	f, _ = flowOf(t, engine.Config{}, objects, strings.Replace(text, "9", "8", 1))
	if err := f.Load(saved.read); !errors.Is(err, engine.ErrStalePlan) {
		t.Errorf("another view gives %v", err)
	}
	for name, section := range saved {
		section.Bytes()[section.Len()-1]++
		f, _ = flowOf(t, engine.Config{}, objects, text)
		if err := f.Load(saved.read); !errors.Is(err, batch.ErrCorrupt) {
			t.Errorf("damage to %s gives %v", name, err)
		}
		section.Bytes()[section.Len()-1]--
	}
}

func TestEachViewHasItsOwnMemoryLimit(t *testing.T) {
	objects, rows := standingObjects(t, nil), arrived(reference.NewRandom(1).Events(2000), 0, 0)
	var texts []string
	for i := range 3 {
		texts = append(texts, fmt.Sprintf("SELECT id + %d, count(*) FROM events GROUP BY 1", i))
	}
	f, _ := flowOf(t, engine.Config{}, objects, texts[0], "SELECT x FROM events")
	succeed(t, texts, f.Feed("events", rows))
	one := f.Bytes(0)
	if f.Bytes(1) != 0 {
		t.Errorf("a view with no state holds %d bytes", f.Bytes(1))
	}
	f, _ = flowOf(t, engine.Config{Memory: one * 3 / 2}, objects, texts...)
	succeed(t, texts, f.Feed("events", rows))
	f, _ = flowOf(t, engine.Config{Memory: one / 2}, objects, texts...)
	if _, ok := errors.AsType[*op.MemoryError](f.Feed("events", rows)); !ok {
		t.Error("a view passed its limit")
	}
}

func TestARowThatIsTooLateIsShownWhole(t *testing.T) {
	var records []string
	config := engine.Config{Reject: func(r connect.Reject) { records = append(records, string(r.Record)) }}
	view := standing(t, "SELECT count(*) FROM events [EVERY 1 SECOND]", map[string]string{"lateness": "0", "revise_memory": "0"}, &sent{})
	f := newFlow(t, config, standingObjects(t, nil), view)
	succeed(t, "in order", f.Feed("events", arrived([]reference.Row{{"t": int64(1e6)}, {"t": int64(9e6)}}, 0, 0)))
	succeed(t, "late", f.Feed("events", arrived([]reference.Row{{"t": int64(9e6)}, {"t": int64(1e6), "k": "late"}}, 2, 1)))
	if len(records) != 1 || !strings.HasPrefix(records[0], `{"row_number":3,`) || !strings.Contains(records[0], `"k":"late"`) {
		t.Errorf("set aside: %q", records)
	}
}

func TestAMaterializedViewRefreshesWithWhatReadsIt(t *testing.T) {
	inner := &plan.Object{Create: statement[*sql.Create](t, "CREATE MATERIALIZED VIEW m AS SELECT k, sum(rx) AS n FROM events JOIN known ON k = rk GROUP BY k"),
		Source: &connect.Stored{}}
	objects := append(standingObjects(t, []reference.Row{{"rk": "a", "rx": int64(5)}}), inner)
	f, out := flowOf(t, engine.Config{}, objects, "SELECT max(n) FROM m")
	for i := range int64(2) {
		succeed(t, "feeding", f.Feed("events", arrived([]reference.Row{{"k": "a"}}, i, i)))
	}
	got := fmt.Sprint(out[0].sum(t), len(f.Streams()), f.Streams()[0].Name.Name, len(f.Tables()))
	if want := "[[10]] 1events1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWhatCannotStandIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT count(*) FROM known [EVERY 1 SECOND ON rt]":           "a window over a table",
		"SELECT 1 FROM known a ASOF JOIN known b ON a.rt >= b.rt":     "ASOF join that starts from a table",
		"SELECT count(*) FROM read('gen://flows', rate => 10)":        "cannot read the live source",
		"SELECT 1 FROM events [EVERY 1 SECOND] JOIN others ON x = rx": "give it one too",
	} {
		_, err := engine.NewFlow(t.Context(), engine.Config{}, standingObjects(t, nil), []engine.Standing{standing(t, text, nil, &sent{})})
		if refusal, ok := errors.AsType[*sql.Error](err); !ok || !strings.Contains(refusal.Msg+refusal.Hint, want) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
