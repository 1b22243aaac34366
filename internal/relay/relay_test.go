package relay

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
)

type buffer struct{ bytes.Buffer }

func (*buffer) Flush() error { return nil }

// give sends out random rows of every type.
func give(t testing.TB, seed uint64, rows int, out engine.Output) {
	t.Helper()
	source, result := batchtest.New(seed), engine.Result{Zone: time.UTC}
	source.Nulls, source.Edges = true, true
	for _, typ := range batchtest.Types() {
		result.Fields = append(result.Fields, batch.Field{Name: typ.String(), Type: typ})
	}
	sink, err := out(result)
	if err != nil {
		t.Fatal(err)
	}
	lane := sink.Lane()
	for step := range 3 {
		b := batch.Of(batchtest.Types(), source.Rows(batchtest.Types(), source.IntN(rows)))
		if err := errors.Join(lane.Prepare(b), lane.Commit(), sink.End(op.Step{Refresh: true, Last: step == 2}), sink.Flush()); err != nil {
			t.Fatal(err)
		}
	}
}

func events(t testing.TB, seed uint64, rows int) []byte {
	var stream buffer
	w := NewWriter(&stream, true)
	give(t, seed, rows, w.Output)
	if err := w.Done(engine.Stats{}, nil); err != nil {
		t.Fatal(err)
	}
	return stream.Bytes()
}

func replay(events []byte, out engine.Output) error {
	return Replay(bytes.NewReader(events), Listener{out, func(string) {}, func(connect.Reject) {}, func(engine.Stats) {}})
}

func TestReplayGivesTheSameRows(t *testing.T) {
	for seed := range uint64(30) {
		var got, want strings.Builder
		give(t, seed, 40, engine.Encode(&want, "jsonl"))
		if err := replay(events(t, seed, 40), engine.Encode(&got, "jsonl")); err != nil || got.String() != want.String() {
			t.Fatalf("seed %d gives %v and\n%s\nwant\n%s", seed, err, &got, &want)
		}
	}
}

func TestEventsThatAreCutShortAreAnError(t *testing.T) {
	whole := events(t, 1, 4)
	for n := 0; n < len(whole); n += 7 {
		if err := replay(whole[:n], engine.Encode(io.Discard, "csv")); !errors.Is(err, ErrCut) {
			t.Fatalf("%d of %d bytes give %v", n, len(whole), err)
		}
	}
}

type discard struct{ op.Discard }

func (discard) Flush() error { return nil }

func FuzzReplay(f *testing.F) {
	f.Add(events(f, 1, 3))
	f.Fuzz(func(t *testing.T, events []byte) {
		err := replay(events, func(engine.Result) (engine.Sink, error) { return discard{}, nil })
		if err == nil && !bytes.Contains(events, []byte("done")) && !bytes.Contains(events, []byte(`\u`)) {
			t.Error("events with no end were taken for whole")
		}
	})
}
