package engine_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/engine"
)

// The shell runs each entry in the successor of the session before.
func TestSuccessorKeepsCubesUpToDate(t *testing.T) {
	var out strings.Builder
	s := engine.NewSession(engine.Config{})
	for _, entry := range []string{
		"CREATE STREAM s (ts TIMESTAMP, x BIGINT); INSERT INTO s VALUES ('2026-01-01 00:00:00', 1)",
		"CREATE CUBE c AS SELECT sum(x) FROM s",
		"INSERT INTO s VALUES ('2026-01-01 00:01:00', 2)",
		"SELECT sum(x) AS total FROM c",
	} {
		if err := s.Run(t.Context(), entry, engine.Encode(&out, "csv")); err != nil {
			t.Fatal(err)
		}
		s = s.Successor()
	}
	if got := out.String(); got != "total\n3\n" {
		t.Errorf("got %q", got)
	}
}

func TestCopyToCompressesAsTheNameSays(t *testing.T) {
	t.Chdir(t.TempDir())
	var out strings.Builder
	const script = "COPY (SELECT 7 AS x) TO 'a.csv.gz'; SELECT x FROM 'a.csv.gz'"
	if err := engine.NewSession(engine.Config{}).Run(t.Context(), script, engine.Encode(&out, "csv")); err != nil || out.String() != "x\n7\n" {
		t.Fatalf("got %q, %v", &out, err)
	}
	if data, err := os.ReadFile("a.csv.gz"); !bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		t.Errorf("the file holds %q, %v", data, err)
	}
}
