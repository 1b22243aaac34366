package engine_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/engine"
)

func TestSinksOnAPipeDeliverAsRowsCome(t *testing.T) {
	dir := t.TempDir()
	in, pipe := io.Pipe()
	var out strings.Builder
	done := make(chan error)
	go func() {
		done <- engine.NewSession(engine.Config{Stdin: in}).Run(t.Context(), fmt.Sprintf(`CREATE STREAM s FROM stdin WITH (lateness => 0);
			CREATE MATERIALIZED VIEW total AS SELECT sum(n) AS n FROM s;
			CREATE MATERIALIZED VIEW hours AS SELECT window_end, sum(n) AS n FROM s [EVERY 1 HOUR] HAVING sum(n) < 3;
			CREATE SINK a FROM total INTO '%s/total.csv'; SELECT n FROM s; CREATE SINK b FROM hours INTO '%[1]s/hours.csv'`, dir), engine.Encode(&out, "csv"))
	}()
	for _, step := range []struct{ rows, file, ending string }{
		{"ts,n\n2020-01-01 00:10,1\n2020-01-01 01:10,5\n", "hours.csv", "window_end,n,revision\n2020-01-01T01:00:00Z,1,0\n"},
		{"2020-01-01 00:20,2\n", "hours.csv", ",1,0\n2020-01-01T01:00:00Z,,1\n"},
		{"", "total.csv", "\n-1,6\n1,8\n"},
	} {
		_, _ = io.WriteString(pipe, step.rows) // a failure shows below
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
			if text, _ := os.ReadFile(dir + "/" + step.file); strings.HasSuffix(string(text), step.ending) {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("%s holds %q, which does not end with %q", step.file, text, step.ending)
			}
		}
	}
	_ = pipe.Close()
	if err := <-done; err != nil || out.String() != "n\n1\n5\n2\n" {
		t.Fatalf("got %q, %v", &out, err)
	}
}
