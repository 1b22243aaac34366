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

func TestRowsLeftOutAreReported(t *testing.T) {
	var notices []string
	session := engine.NewSession(engine.Config{Notice: func(text string) { notices = append(notices, text) }})
	const rows = " FROM (VALUES (1.0::DOUBLE, 1), (NULL, 2), ('NaN'::DOUBLE, 3), (4, 4)) AS t(x, i)"
	succeed(t, rows, session.Run(t.Context(), "SELECT pca(ROW(x, i)) FILTER (i > 2)"+rows+"; SELECT classify(x, i) OVER (), drift(x) OVER ()"+rows,
		func(engine.Result) (engine.Sink, error) { return &flushed{}, nil }))
	want := []string{
		"pca left out 1 row with a NULL, NaN or infinite number",
		"classify left out 1 row with a label that is NaN, infinite or not among the first 1023 classes",
		"drift left out 2 rows with a NULL, NaN or infinite value",
	}
	if !slices.Equal(notices, want) {
		t.Errorf("got %q", notices)
	}
}

// flushed is a sink that shows nothing.
type flushed struct{ sent }

func (*flushed) Flush() error { return nil }
