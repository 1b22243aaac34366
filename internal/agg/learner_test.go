package agg

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

// lesson is a call of a learner, and rows for it.
type lesson struct {
	name string
	*Learner
	args []*batch.Vector
}

func lessons(tb testing.TB) (all []lesson) {
	features := batch.RowOf(field("x", batch.Float), field("word", batch.Text))
	var rows [][]any
	for i := range 150 {
		rows = append(rows, []any{int64(i % 7 / 3), []any{float64(i%7) + float64(i%5)/8, fmt.Sprint("w", i%3)}, float64(i % 4)})
	}
	cols := batchtest.Columns([]batch.Type{batch.Int.Type(), features, batch.Float.Type()}, rows)
	add := func(function, name string, c Call, args ...*batch.Vector) {
		c.Args = (&batch.Batch{Cols: args}).Types()
		l, err := LookupLearner(function).Resolve(c, nil)
		must(tb, err)
		all = append(all, lesson{name, l, args})
	}
	for _, method := range methodNames() {
		c := Call{}.withMethod(method)
		if method == "adaptive_forest" {
			c = c.withNumber("trees", 2)
		} else if method != "naive_bayes" {
			c = c.withNumber("grace", 50)
		}
		add("explain_class", method, c, cols[:2]...)
	}
	add("anomaly_score", "half_space", Call{}.withNumber("history", 40), cols[1])
	add("drift", "adwin", Call{}, cols[2])
	add("drift", "page_hinkley", Call{}.withMethod("page_hinkley"), cols[2])
	return all
}

// teach runs a model on the lesson's rows, and returns its answers.
func (l lesson) teach(m Model) (answers []any) {
	d := Desk{Put: func(_ []int32, v *batch.Vector, from []int32) {
		for _, i := range from {
			answers = append(answers, v.Value(int(i)))
		}
	}}
	m.Run(&d, l.args, batch.Iota(nil, 0, l.args[0].Len()), oneWorker{})
	return answers
}

// The files were saved by the first release, after one pass over the lesson. They are never rewritten.
func TestModelsOfTheFirstVersionLoad(t *testing.T) {
	for _, l := range lessons(t) {
		stored, err := os.ReadFile("testdata/models/" + l.name + ".v1")
		must(t, err)
		loaded, err := l.Load(stored)
		must(t, err)
		trained := l.New()
		l.teach(trained)
		if got, want := l.teach(loaded), l.teach(trained); !alike(got, want) {
			t.Errorf("%s answers %v, want %v", l.name, got, want)
		}
		for at := 0; at < len(stored); at += 1 + at/8 {
			damaged := slices.Clone(stored)
			damaged[at] ^= 4
			for _, bad := range [][]byte{damaged, stored[:at]} {
				if _, err := l.Load(bad); err == nil {
					t.Fatalf("%s: damage at byte %d went unnoticed", l.name, at)
				}
			}
		}
	}
}

// FuzzLoad gives its bytes a right checksum, so that they reach the checks behind that.
func FuzzLoad(f *testing.F) {
	const before = len(modelMark) + 1 + 12
	all := lessons(f)
	for i, l := range all {
		m := l.New()
		l.teach(m)
		f.Add(uint(i), l.Save(m)[before:])
	}
	f.Fuzz(func(_ *testing.T, i uint, frame []byte) {
		saved := binary.LittleEndian.AppendUint32(append([]byte(modelMark), modelVersion), uint32(len(frame)))
		saved = append(binary.LittleEndian.AppendUint64(saved, xxh3.Hash(frame)), frame...)
		l := all[i%uint(len(all))]
		if m, err := l.Load(saved); err == nil {
			l.teach(m)
		}
	})
}

func TestManualListsEveryLearner(t *testing.T) {
	const path, header = "../../docs/learning.md", "| call | result |\n|---|---|\n"
	page, err := os.ReadFile(path)
	must(t, err)
	before, rest, _ := bytes.Cut(page, []byte(header))
	_, after, _ := bytes.Cut(rest, []byte("\n- "))
	want := string(before) + header
	for _, f := range Learners() {
		want += fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(f.Usage, "|", `\|`), f.Doc)
	}
	if want += "\n- " + string(after); *update {
		must(t, os.WriteFile(path, []byte(want), 0o644))
	} else if want != string(page) {
		t.Errorf("%s is out of date; run go test ./internal/agg -run Manual -update", path)
	}
}
