package db_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/store"
)

func TestTheNoticesOfAViewAreLogged(t *testing.T) {
	log := &transcript{t: t}
	b := open(t, db.Options{FS: store.Memory(), Log: slog.New(slog.NewTextHandler(log, nil))})
	b.run(`CREATE STREAM s (x DOUBLE);
		CREATE MATERIALIZED VIEW v AS SELECT drift(x) OVER () AS changed, classify(x > 0, x) OVER () AS guess FROM s;
		INSERT INTO s VALUES (1), (NULL); FROM v`)
	for _, want := range []string{`drift left out 1 row with a NULL, NaN or infinite value so far" view=v`, "may be shown each answer"} {
		eventually(t, "true", func() string {
			log.mu.Lock()
			defer log.mu.Unlock()
			return fmt.Sprint(strings.Contains(log.text.String(), want))
		})
	}
}
