package connect

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/parquet"
)

// chunksOf returns the rows of each chunk of a scan, with five decoding at once.
func chunksOf(t *testing.T, source Source, columns ...int) (chunks [][]string) {
	t.Helper()
	scan, err := source.Scan(t.Context(), columns)
	if err != nil {
		t.Fatal(err)
	}
	defer scan.Close() //nolint:errcheck // only read
	var claiming sync.Mutex
	var readers sync.WaitGroup
	for range 5 {
		readers.Go(func() {
			claiming.Lock()
			defer claiming.Unlock()
			for r := scan.Reader(); !errors.Is(r.Claim(), io.EOF); {
				at, c := len(chunks), new(contents)
				chunks = append(chunks, nil)
				claiming.Unlock()
				c.add(r.Decode())
				claiming.Lock()
				if _, err := r.Settle(); err != nil {
					t.Error(err)
				}
				chunks[at] = c.rows
			}
		})
	}
	readers.Wait()
	return chunks
}

func TestParquetHasTheSameChunksWhateverTheColumns(t *testing.T) {
	fields := []batch.Field{{Name: "n", Type: batch.Int.Type()}, {Name: "s", Type: batch.Text.Type()}}
	dir, want := t.TempDir(), new(contents)
	for i, size := range []int{5000, 1, 20000, 9000} {
		rows := make([][]any, size)
		for j := range rows {
			rows[j] = []any{int64(j), fmt.Sprint(strings.Repeat("x", 5_000_000/max(size, 5000)), i, j)}
		}
		var file bytes.Buffer
		w, b := parquet.NewWriter(&file, fields), batch.Of(batch.Types(fields), rows)
		if want.add(b); w.Write(b) != nil || w.Close() != nil {
			t.Fatal("memory cannot be written")
		}
		writeInput(t, dir, fmt.Sprint(i, ".parquet"), file.String())
	}
	source := mustOpen(t, dir+"/*.parquet", nil)
	all := chunksOf(t, source, 0, 1)
	if len(all) < 8 || !slices.Equal(slices.Concat(all...), want.rows) {
		t.Errorf("%d chunks have not the rows that were written", len(all))
	}
	for _, columns := range [][]int{{}, {0}, {1}} {
		if !slices.EqualFunc(chunksOf(t, source, columns...), all, func(a, b []string) bool { return len(a) == len(b) }) {
			t.Errorf("the columns %v have other chunks", columns)
		}
	}
}
