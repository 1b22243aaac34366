package db_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/store"
)

func TestAQueryAfterCloseSaysSo(t *testing.T) {
	b := open(t, db.Options{FS: store.OS(t.TempDir())})
	b.run(`CREATE STREAM s (x BIGINT); INSERT INTO s VALUES (1)`)
	if err := b.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := b.try(`FROM s`); !errors.Is(err, db.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestAViewsMistakeIsNotItsReaders(t *testing.T) {
	path := filepath.Join(t.TempDir(), "names.csv")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("x,name\n1,a\n")
	b := open(t, db.Options{})
	b.run(`CREATE STREAM s (x BIGINT); CREATE MATERIALIZED VIEW v AS SELECT name FROM s JOIN '` + path + `' USING (x)`)
	write("x,label\n1,a\n")
	b = b.reopen()
	_, err := b.try(`INSERT INTO s VALUES (1); FROM v`)
	if _, located := errors.AsType[*sql.Error](err); located || err == nil || !strings.Contains(err.Error(), "the view v has failed: there is no column name") {
		t.Errorf("got %#v", err)
	}
}
