package cli

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/store/storetest"
)

func TestTheServerStopsWhenItsFolderFails(t *testing.T) {
	fs := storetest.New(1)
	d, err := db.Open(db.Options{FS: fs})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = d.Close() }()
	fs.Inject(storetest.FailSync, 0)
	client := func(ctx context.Context) error {
		if d.Session(engine.Config{}).Run(ctx, "CREATE STREAM s (n BIGINT)", nil) == nil {
			t.Error("a change that was not synced is acknowledged")
		}
		<-ctx.Done()
		return nil
	}
	s := &server{data: "d", log: slog.New(slog.DiscardHandler)}
	if err := s.supervise(t.Context(), d, []service{client}); err == nil || !strings.Contains(err.Error(), "the data folder d has failed") {
		t.Errorf("the server ends with %v", err)
	}
}
