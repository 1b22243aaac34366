package store_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/store"
)

var update = flag.Bool("update", false, "write the fixture of a new format version")

const (
	fixture     = "testdata/v1"
	sampleTail  = "1-0000000000000000020.log"
	sampleFirst = "1-0000000000000000000.log"
)

func sampleRecords() []store.Record {
	return []store.Record{
		{Seq: 10, Data: []byte("first")}, {Seq: 20, Data: bytes.Repeat([]byte("long"), 16<<10)},
		{Seq: 30, Data: []byte("third")}, {Seq: 31}, {Seq: 40, Data: []byte("synced")}, {Seq: 50, Data: []byte("last")},
	}
}

// sample returns the files of a folder with two segments, records after its Commit, and a snapshot.
func sample(t testing.TB) map[string][]byte {
	fs, records := store.Memory(), sampleRecords()
	f := begin(t, fs)
	l, w := must(f.Log(1)), f.NewSnapshot(store.Snapshot{})
	must(w.Section("a").Write([]byte("some state")))
	w.Section("b")
	check(t, errors.Join(l.Append(records[:2]), l.Trim(0), l.Append(records[2:4]),
		f.Commit([]byte("catalog"), []store.Snapshot{must(w.Finish())}, []int64{1, 2}),
		l.Append(records[4:5]), l.Sync(), l.Append(records[5:])))
	return contents(fs)
}

// checkSample reads all of a folder, and reports how it differs from the sample.
func checkSample(fs store.FS) error {
	f, err := store.Open(fs)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // it was only read
	section := f.Section(store.Snapshot{File: 1}, "a")
	if section == nil {
		return errors.New("wrong: no section")
	}
	if state, err := io.ReadAll(section); err != nil {
		return err
	} else if string(state) != "some state" || string(f.Manifest()) != "catalog" {
		return fmt.Errorf("wrong: state %q, manifest %q", state, f.Manifest())
	}
	r := must(f.Log(1)).Read(0)
	for _, want := range sampleRecords() {
		if got, err := r.Next(); err != nil {
			return fmt.Errorf("record %d: %w", want.Seq, err)
		} else if got.Seq != want.Seq || !bytes.Equal(got.Data, want.Data) {
			return fmt.Errorf("wrong: record %d", got.Seq)
		}
	}
	return nil
}

func memoryOf(files map[string][]byte) store.FS {
	fs := store.Memory()
	for name, data := range files {
		_ = must(fs.Create(name)).Write(0, data) // memory does not fail
	}
	return fs
}

func TestVersion1StaysReadable(t *testing.T) {
	written, stored := sample(t), map[string][]byte{}
	if *update {
		check(t, os.MkdirAll(fixture, 0o755))
		for name, data := range written {
			check(t, os.WriteFile(filepath.Join(fixture, name), data, 0o644))
		}
	}
	for _, entry := range must(os.ReadDir(fixture)) {
		stored[entry.Name()] = must(os.ReadFile(filepath.Join(fixture, entry.Name())))
	}
	check(t, checkSample(memoryOf(stored)))
	if !maps.EqualFunc(written, stored, bytes.Equal) {
		t.Error("the bytes written have changed, so the format needs a new version")
	}
}

func TestDamageIsNamed(t *testing.T) {
	files := sample(t)
	for name, data := range files {
		for at := 0; at < len(data); at += 1 + at/100 {
			data[at] ^= 0x10
			fs := memoryOf(files)
			err := checkSample(fs)
			_, damaged := errors.AsType[*store.Damage](err)
			switch {
			case name == sampleTail && at >= len(data)-28-len("last"):
				if !errors.Is(err, io.EOF) || !strings.HasPrefix(err.Error(), "record 50") {
					t.Errorf("a torn last record gave %v", err)
				}
			case err == nil || !strings.Contains(err.Error(), name) || !damaged && !strings.Contains(err.Error(), "newer riffle"):
				t.Errorf("a flipped bit in byte %d of %s gave %v", at, name, err)
			}
			if !maps.EqualFunc(contents(fs), files, bytes.Equal) {
				t.Fatal("the damaged folder was changed")
			}
			data[at] ^= 0x10
		}
	}
}

func TestLostFilesAndEndsAreNamed(t *testing.T) {
	for name, data := range sample(t) {
		files := sample(t)
		files[name] = data[:min(len(data)-1, 33)]
		if _, ok := errors.AsType[*store.Damage](checkSample(memoryOf(files))); !ok {
			t.Errorf("with %s cut short: %v", name, checkSample(memoryOf(files)))
		}
		if delete(files, name); name == sampleFirst { // which looks like a trim
			continue
		}
		if _, err := store.Open(memoryOf(files)); err == nil || !strings.Contains(err.Error(), "backup") {
			t.Errorf("without %s: %v", name, err)
		}
	}
}

func TestNewerVersionIsRefused(t *testing.T) {
	files := sample(t)
	files["manifest"][8] = 2
	if _, err := store.Open(memoryOf(files)); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Fatal(err)
	}
}

// FuzzOpen puts any bytes in place of one file. It mends the checksum of a manifest
// or an index, so that the readers behind it are reached.
func FuzzOpen(f *testing.F) {
	files := sample(f)
	files[sampleFirst] = files[sampleFirst][:33]
	names := slices.Sorted(maps.Keys(files))
	for i, name := range names {
		f.Add(uint8(i), files[name])
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		name, changed := names[int(which)%len(names)], maps.Clone(files)
		data = bytes.Clone(data)
		start, end := bytes.Index(data, []byte("riffle-")), len(data)-map[string]int{"manifest": 4, "1.state": 12}[name]
		if start >= 0 && start < end && end < len(data) {
			binary.LittleEndian.PutUint32(data[end:], crc32.Checksum(data[start:end], crc32.MakeTable(crc32.Castagnoli)))
		}
		changed[name] = data
		folder, err := store.Open(memoryOf(changed))
		if err != nil {
			return
		}
		if section := folder.Section(store.Snapshot{File: 1}, "a"); section != nil {
			_, _ = io.Copy(io.Discard, section)
		}
		l := must(folder.Log(1))
		_ = l.Verify(0)
		if check(t, folder.Begin()); l.Last()+1 > 0 {
			added := []store.Record{{Seq: l.Last() + 1, Data: []byte("more")}}
			check(t, l.Append(added))
			checkRecords(t, readAll(t, l, added[0].Seq-1), added)
		}
	})
}
