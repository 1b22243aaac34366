package connect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

func numbers() Outflow { return Outflow{Fields: []batch.Field{{Name: "n", Type: batch.Int.Type()}}} }

// fileSinkAt returns a sink that goes on from a position, unless that is nil.
func fileSinkAt(t *testing.T, path string, out Outflow, position []byte) *Sink {
	t.Helper()
	to, err := OpenFileSink(path, nil, out, Env{})
	s := &Sink{Outflow: out, Name: path, To: to}
	if err == nil && position != nil {
		err = s.Resume(position)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close(false) })
	return s
}

func deliver(t *testing.T, s *Sink, part Part, rows ...[]any) {
	t.Helper()
	part.Rows = []*batch.Batch{batch.Of(batch.Types(s.Fields), rows)}
	if err := s.Deliver(t.Context(), []Part{part}, func(err error) error { return err }); err != nil {
		t.Fatal(err)
	}
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Fatalf("%s holds %q, %v; want %q", filepath.Base(path), got, err, want)
	}
}

func TestFileSinkMendsWhatACrashLeft(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out.csv")
	s := fileSinkAt(t, path, numbers(), nil)
	deliver(t, s, Part{}, []any{int64(10)})
	s.Close(false)
	const whole = "n\n10\n20\n30\n"
	left := map[string]string{"n\n10\n\x00\x00\x0030": whole, "n\n10\nother": "n\n10\nother\n20\n30\n", "": "n\n20\n30\n"}
	for size := len("n\n10\n"); size <= len(whole); size++ {
		left[whole[:size]] = whole
	}
	for found, want := range left {
		writeInput(t, dir, "out.csv", found)
		again := fileSinkAt(t, path, numbers(), s.Position())
		deliver(t, again, Part{}, []any{int64(20)})
		if info, _ := os.Stat(path); info.Size() < int64(len(found)) {
			t.Fatalf("%q shrank", found)
		}
		deliver(t, again, Part{}, []any{int64(30)})
		again.Close(false)
		wantFile(t, path, want)
	}
}

func TestFileSinkFollowsItsName(t *testing.T) {
	dir := t.TempDir()
	path := writeInput(t, dir, "out.csv", "n\n1")
	s := fileSinkAt(t, path, numbers(), nil)
	deliver(t, s, Part{}, []any{int64(2)})
	for name, want := range map[string]string{path: "another sink", writeInput(t, dir, "other.csv", "m\n"): "another header"} {
		if err := fileSinkAt(t, name, numbers(), nil).Prepare(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := os.Rename(path, path+".1"); err != nil {
		t.Skip(err)
	}
	deliver(t, s, Part{}, []any{int64(3)})
	wantFile(t, path+".1", "n\n1\n2\n")
	wantFile(t, path, "n\n3\n")
}

func TestRevisionThatLeavesNoRowsIsShownOnce(t *testing.T) {
	out := Outflow{Revision: true, Fields: []batch.Field{
		{Name: "window_end", Type: batch.Timestamp.Type()}, {Name: "n", Type: batch.Int.Type()}, {Name: "revision", Type: batch.Int.Type()},
	}}
	path := filepath.Join(t.TempDir(), "out.jsonl")
	s := fileSinkAt(t, path, out, nil)
	deliver(t, s, Part{}, []any{int64(0), int64(5), int64(0)})
	deliver(t, s, Part{Clock: batch.Second, Revision: 1}) // which never had any
	s.Close(false)
	s = fileSinkAt(t, path, out, s.Position())
	deliver(t, s, Part{Revision: 1})
	deliver(t, s, Part{Revision: 2})
	wantFile(t, path, `{"window_end":"1970-01-01T00:00:00Z","n":5}`+"\n"+`{"window_end":"1970-01-01T00:00:00Z","n":null,"revision":1}`+"\n")
}
