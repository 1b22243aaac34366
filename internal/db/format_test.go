package db_test

import (
	"bytes"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/store"
)

var fixture = flag.String("fixture", "", "write the backup of the one test that is run to this file; never replace one that was released")

// The views' checkpoints are behind the logs, as after a crash, and their first rows are no longer retained.
const (
	beforeCheckpoint = `
		CREATE STREAM s (t TIMESTAMP, k TEXT, n BIGINT, items TEXT[]) WITH (retain => 0, lateness => '100 years');
		CREATE TABLE names (k TEXT PRIMARY KEY, name TEXT); INSERT INTO names VALUES ('a', 'Ant'), ('b', 'Bee');
		CREATE MATERIALIZED VIEW totals AS SELECT k, sum(n) AS n, approx_count_distinct(n) AS kinds FROM s GROUP BY k ORDER BY k;
		CREATE MATERIALIZED VIEW sliding AS SELECT window_end, max(n) AS most, median(n) AS middle FROM s [LAST 4 ROWS EVERY 2 ROWS];
		CREATE MATERIALIZED VIEW mined AS SELECT frequent_itemsets(items, min_count => 6, min_size => 2) FROM s [SINCE START EVERY 2 ROWS];
		CREATE MATERIALIZED VIEW named WITH (retain => '1000 years') AS SELECT name, n FROM s JOIN names USING (k);
		INSERT INTO s VALUES ('2020-01-01', 'a', 1, ['x', 'y']), ('2020-01-02', 'b', 9, ['x', 'y']), ('2020-01-03', 'a', 3, ['x', 'y']);
		SELECT * FROM totals; SELECT * FROM named`
	afterCheckpoint = `UPDATE names SET name = 'Ape' WHERE k = 'a'; INSERT INTO s VALUES ('2020-01-04', 'a', 4, ['x', 'y', 'z'])`
)

// backUp returns a backup of a folder that is opened once for each script.
func backUp(t *testing.T, scripts ...string) []byte {
	b := open(t, db.Options{})
	for i, script := range scripts {
		if i > 0 {
			b = b.reopen()
		}
		b.run(script)
	}
	var tar bytes.Buffer
	if err := b.Folder().Backup(&tar); err != nil {
		t.Fatal(err)
	}
	return tar.Bytes()
}

// eachStored restores and checks the folders of a kind: one in each format that has been released, and today's.
func eachStored(t *testing.T, kind string, today []byte, check func(*base)) {
	backups := map[string][]byte{"today": today}
	packer, _ := zstd.NewWriter(nil)
	unpacker, _ := zstd.NewReader(nil)
	defer unpacker.Close()
	if *fixture != "" {
		if err := os.WriteFile(*fixture, packer.EncodeAll(today, nil), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	paths, _ := filepath.Glob("testdata/" + kind + "-*.tar.zst")
	for _, path := range paths {
		packed, err := os.ReadFile(path)
		if err == nil {
			backups[path], err = unpacker.DecodeAll(packed, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if len(paths) == 0 {
		t.Error("there is no stored folder")
	}
	for name, tar := range backups {
		t.Run(name, func(t *testing.T) {
			fs := store.Memory()
			if err := store.Restore(bytes.NewReader(tar), fs); err != nil {
				t.Fatal(err)
			}
			check(open(t, db.Options{FS: fs}))
		})
	}
}

func TestStoredFoldersOpen(t *testing.T) {
	eachStored(t, "folder", backUp(t, beforeCheckpoint, afterCheckpoint), func(b *base) {
		b.run(`INSERT INTO s VALUES ('2020-01-05', 'b', 5, ['x', 'y']), ('2020-01-06', 'a', 6, ['y', 'x'])`)
		b.expect(`FROM totals; FROM sliding`, "k,n,kinds | a,14,4 | b,14,2 | window_end,most,middle | 6,6,4.5")
		b.expect(`SELECT count FROM mined; FROM named`, "count | 6 | name,n | Ant,1 | Bee,9 | Ant,3 | Ape,4 | Bee,5 | Ape,6")
		b.expect(`FROM names ORDER BY k`, "k,name | a,Ape | b,Bee")
	})
}

func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	paths, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[path] = string(data)
	}
	return files
}

// TestDamageStopsStartUp changes a byte in each file in turn, and then removes the file.
func TestDamageStopsStartUp(t *testing.T) {
	dir := t.TempDir()
	b := open(t, db.Options{FS: store.OS(dir)})
	b.run(strings.Replace(beforeCheckpoint, "retain => 0, ", "", 1))
	if err := b.Close(); err != nil {
		t.Fatal(err)
	}
	for path, sound := range filesIn(t, dir) {
		for _, at := range []int{0, len(sound) / 2, len(sound) - 1, -1} {
			err := os.Remove(path)
			if damaged := []byte(sound); at >= 0 && len(sound) > 0 {
				damaged[at] ^= 4
				err = os.WriteFile(path, damaged, 0o600)
			}
			if err != nil {
				t.Fatal(err)
			}
			before := filesIn(t, dir)
			if d, err := db.Open(b.Options); err == nil && sound != "" {
				t.Fatalf("%s opens with byte %d of %d changed (%v)", path, at, len(sound), d.Close())
			} else if err == nil {
				_ = d.Close()
			} else if !strings.Contains(err.Error(), dir) || !maps.Equal(before, filesIn(t, dir)) {
				t.Fatalf("%s, byte %d: the folder has changed, or the error does not name it: %v", path, at, err)
			}
			if err := os.WriteFile(path, []byte(sound), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	open(t, b.Options).expect(`SELECT sum(n) AS n FROM totals`, "n | 13")
}

func TestANewerCatalogStopsStartUp(t *testing.T) {
	fs := store.Memory()
	folder, err := store.Open(fs)
	if err != nil || folder.Begin() != nil || folder.Commit([]byte(`{"version": 99, "objects": 7}`), nil, nil) != nil || folder.Close() != nil {
		t.Fatal("cannot make the folder")
	}
	if _, err := db.Open(db.Options{FS: fs}); err == nil || !strings.Contains(err.Error(), "use a newer riffle") {
		t.Fatalf("got %v", err)
	}
}
