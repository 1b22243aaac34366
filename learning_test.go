package riffle_test

import (
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/reference"
)

func TestRestoredLearnersGoOnAsBefore(t *testing.T) {
	const text = `SELECT id, classify(g, ROW(x, f, s), method => 'adaptive_forest', grace => 5, tie => 0.9, probabilities => true) OVER (PARTITION BY k),
		explain_class(g, ROW(x, f, s), method => 'adaptive_tree') OVER (), anomaly_score(ROW(x, f, s), history => 8) OVER (),
		drift_model(f) OVER (PARTITION BY k), drift_model(x, every => 7) OVER () FROM events`
	eachSeed(t, 10, func(t *testing.T, r *reference.Random) {
		objects := standingObjects(t, nil)
		var want, got sent
		alone := newFlow(t, engine.Config{Threads: 1}, objects, standing(t, text, nil, &want))
		f := newFlow(t, engine.Config{}, objects, standing(t, text, nil, &got))
		for _, call := range traffic(r, nil) {
			succeed(t, text, call(alone))
			succeed(t, text, call(f))
			saved := checkpoint{}
			succeed(t, text, f.Save(saved.write))
			f = newFlow(t, engine.Config{Threads: 1 + r.IntN(4)}, objects, standing(t, text, nil, &got))
			succeed(t, text, f.Load(saved.read))
		}
		if got.String() != want.String() {
			t.Fatalf("gives\n%v\nwant\n%v", &got, &want)
		}
	})
}

// As with TestAStoredCheckpointLoads, a failure means that models in users' checkpoints would be lost.
func TestAStoredCheckpointOfLearnersLoads(t *testing.T) {
	loadsStored(t, "testdata/checkpoint-learning.json.gz", []string{
		"SELECT id, classify(g, ROW(x, f, s)) OVER (PARTITION BY k), explain_class(g, s, method => 'adaptive_tree', grace => 5, tie => 0.9) OVER () FROM events",
		"SELECT id, classify(g, ROW(x, f, s), method => 'adaptive_forest', trees => 3, grace => 5, tie => 0.9) OVER (ORDER BY t) FROM events",
		"SELECT id, round(classify(g, ROW(x, f, s), method => 'naive_bayes', probability_of => g) OVER (), 6) FROM events",
		"SELECT id, round(anomaly_score(ROW(x, f, s), history => 8) OVER (), 6) FROM events",
		"SELECT id, drift(x) OVER (PARTITION BY k), drift(f, method => 'page_hinkley', threshold => 2) OVER (), drift_model(x, every => 7) OVER () IS NULL FROM events",
		"SELECT count, round(radius, 6) FROM (SELECT kmeans(ROW(x, f), k => 2) FROM events [LAST 20 ROWS EVERY 5 ROWS])",
		"SELECT component, round(variance, 6) FROM (SELECT pca(ROW(x, f)) FROM events [SINCE START EVERY 5 SECONDS])",
		"SELECT a, b, round(correlation, 6) FROM (SELECT correlations(k, f, step => INTERVAL 2 SECONDS, min => -1) FROM events [SINCE START EVERY 5 SECONDS])",
	})
}

func TestRowsLeftOutAreReported(t *testing.T) {
	var notices []string
	session := engine.NewSession(engine.Config{Notice: func(text string) { notices = append(notices, text) }})
	const rows = " FROM (VALUES (1.0::DOUBLE, 1), (NULL, 2), ('NaN'::DOUBLE, 3), (4, 4)) AS t(x, i)"
	succeed(t, rows, session.Run(t.Context(), "SELECT pca(ROW(x, i)) FILTER (i > 2)"+rows+"; SELECT classify(x, i) OVER (), drift(x) OVER ()"+rows+
		"; SELECT anomaly_score(nullif(row_number, 1)) OVER () FROM read('gen://stocks', rows => 100000) LIMIT 2",
		func(engine.Result) (engine.Sink, error) { return &flushed{}, nil }))
	want := []string{
		"pca left out 1 row with a NULL, NaN or infinite number",
		"classify left out 1 row with a label that is NaN, infinite or not among the first 1023 classes",
		"drift left out 2 rows with a NULL, NaN or infinite value",
		"anomaly_score left out 1 row in which every feature is NULL, NaN or infinite",
	}
	if !slices.Equal(notices, want) {
		t.Errorf("got %q", notices)
	}
}

// flushed is a sink that shows nothing.
type flushed struct{ sent }

func (*flushed) Flush() error { return nil }
