package store_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/riffledb/riffle/internal/store"
	"github.com/riffledb/riffle/internal/store/storetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func begin(t testing.TB, fs store.FS) *store.Folder {
	t.Helper()
	f := must(store.Open(fs))
	t.Cleanup(func() { check(t, f.Close()) })
	check(t, f.Begin())
	return f
}

func readAll(t testing.TB, l *store.Log, after int64) (records []store.Record) {
	t.Helper()
	for r := l.Read(after); ; {
		record, err := r.Next()
		if errors.Is(err, io.EOF) {
			check(t, r.Close())
			return records
		}
		check(t, err)
		records = append(records, store.Record{Seq: record.Seq, Data: bytes.Clone(record.Data)})
	}
}

func checkRecords(t testing.TB, got, want []store.Record) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b store.Record) bool { return a.Seq == b.Seq && bytes.Equal(a.Data, b.Data) }) {
		t.Fatalf("got %d records up to %d, want %d up to %d, or they differ", len(got), lastSeq(got), len(want), lastSeq(want))
	}
}

func noise(seed byte, n int) []byte {
	p := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(p)
	return p
}

func contents(fs store.FS) map[string][]byte {
	files := map[string][]byte{}
	for _, name := range must(fs.List()) {
		file := must(fs.Open(name))
		files[name] = must(io.ReadAll(io.NewSectionReader(file, 0, must(file.Size()))))
	}
	return files
}

func folderBytes(fs store.FS) (n int) {
	for _, data := range contents(fs) {
		n += len(data)
	}
	return n
}

func TestOSFolderIsPrivateAndLocked(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "data")
	f := begin(t, store.OS(dir))
	if _, err := store.Open(store.OS(dir)); !errors.Is(err, store.ErrLocked) {
		t.Fatalf("a second Open gave %v", err)
	}
	var group []store.Record
	for seq := range 3000 { // more parts than one system call takes
		group = append(group, store.Record{Seq: int64(seq + 1), Data: noise(byte(seq), seq%50)})
	}
	check(t, must(f.Log(7)).Append(group))
	check(t, f.Commit([]byte("m"), nil, []int64{7}))
	check(t, os.WriteFile(filepath.Join(dir, "password"), nil, 0o600))
	check(t, f.Close())
	checkRecords(t, readAll(t, must(begin(t, store.OS(dir)).Log(7)), 10), group[10:])
	for _, path := range append(must(filepath.Glob(filepath.Join(dir, "*"))), dir, filepath.Join(dir, "password")) {
		if mode := must(os.Stat(path)).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", path, mode)
		}
	}
}

func TestReadersRunBesideWriters(t *testing.T) {
	const count = 1500
	f := begin(t, store.Memory())
	l, data := must(f.Log(1)), noise(1, 3000)
	check(t, f.Commit(nil, nil, []int64{1}))
	var group sync.WaitGroup
	group.Go(func() {
		for seq := int64(1); seq <= count; seq++ {
			if err := l.Append([]store.Record{{Seq: seq, Data: data[:seq]}}); err != nil {
				t.Error(err)
			}
			runtime.Gosched()
		}
	})
	group.Go(func() {
		for l.Last() < count {
			var backup bytes.Buffer
			if err := errors.Join(l.Sync(), f.Backup(&backup), store.Restore(&backup, store.Memory())); err != nil {
				t.Error(err)
			}
		}
	})
	r := l.Read(0)
	for seq := int64(1); seq <= count; runtime.Gosched() {
		if record, err := r.Next(); !errors.Is(err, io.EOF) {
			checkRecords(t, []store.Record{must(record, err)}, []store.Record{{Seq: seq, Data: data[:seq]}})
			check(t, l.Trim(seq))
			seq++
		}
	}
	group.Wait()
	if _, err := l.Read(1).Next(); !errors.Is(err, store.ErrTrimmed) {
		t.Fatalf("a reader behind the trim got %v", err)
	}
}

func TestRetentionKeepsASlowLogFlat(t *testing.T) {
	const retained, size = 1000, 1000
	l, data := must(begin(t, store.Memory()).Log(1)), noise(1, size)
	for seq := int64(1); seq < 8*retained; seq++ {
		check(t, l.Append([]store.Record{{Seq: seq, Data: data}}))
		check(t, l.Trim(seq-retained))
		if l.Bytes() > retained*size*4/3 || l.First() > max(seq-retained+1, 1) {
			t.Fatalf("at %d the log has %d bytes, from %d", seq, l.Bytes(), l.First())
		}
	}
	last := l.Last()
	if check(t, l.Trim(last)); l.Bytes() > 64<<10 || l.Last() != last {
		t.Fatalf("with nothing to retain it has %d bytes, up to %d", l.Bytes(), l.Last())
	}
}

func TestSnapshotsWriteOnlyWhatChanged(t *testing.T) {
	const arraySize, arrays = 300 << 10, 8
	fs := store.Memory()
	f := begin(t, fs)
	var previous store.Snapshot
	for round := range 30 { // a sliding window: one array enters, and one leaves
		before, w := folderBytes(fs), f.NewSnapshot(previous)
		var want bytes.Buffer
		section := io.MultiWriter(w.Section("panes"), &want)
		for i := range arrays {
			must(section.Write(noise(0, round+i)))
			must(section.Write(noise(byte(round+i), arraySize)))
		}
		w.Section("empty")
		previous = must(w.Finish())
		if written := folderBytes(fs) - before; round > 0 && written > arrays*arraySize/2+arraySize*11/10 || round == 1 && written > arraySize*11/10 {
			t.Fatalf("round %d wrote %d bytes", round, written)
		}
		check(t, f.Commit(nil, []store.Snapshot{previous}, nil))
		if !bytes.Equal(must(io.ReadAll(f.Section(previous, "panes"))), want.Bytes()) || f.Bytes(previous) != int64(want.Len()) {
			t.Fatalf("round %d reads back other bytes", round)
		}
		if size := folderBytes(fs); size > 2*want.Len() {
			t.Fatalf("round %d keeps %d bytes for %d", round, size, want.Len())
		}
	}
	if f.Section(previous, "empty") == nil || f.Section(previous, "absent") != nil {
		t.Fatal("an empty section and an absent one are not told apart")
	}
	f.NewSnapshot(previous).Abandon()
	if check(t, f.Commit(nil, nil, nil)); len(must(fs.List())) != 1 {
		t.Fatalf("with nothing named there are %v", must(fs.List()))
	}
}

func TestOpenReadsOnlyTheTail(t *testing.T) {
	fs := &counting{FS: store.Memory()}
	f := begin(t, fs)
	l, data := must(f.Log(1)), noise(1, 1<<20)
	for seq := range int64(34) {
		check(t, l.Append([]store.Record{{Seq: seq + 1, Data: data}}))
	}
	check(t, errors.Join(f.Commit(nil, nil, []int64{1}), f.Close()))
	if l = must(begin(t, fs).Log(1)); fs.read > 3<<20 || l.First() != 1 || l.Last() != 34 {
		t.Fatalf("read %d bytes to find records %d to %d", fs.read, l.First(), l.Last())
	}
}

type counting struct {
	store.FS
	read int
}

type countingFile struct {
	store.File
	fs *counting
}

func (c *counting) Open(name string) (store.File, error) {
	file, err := c.FS.Open(name)
	return countingFile{file, c}, err
}

func (f countingFile) ReadAt(p []byte, offset int64) (int, error) {
	f.fs.read += len(p)
	return f.File.ReadAt(p, offset)
}

func TestBackupRestores(t *testing.T) {
	var backup bytes.Buffer
	check(t, begin(t, memoryOf(sample(t))).Backup(&backup))
	fs := storetest.New(1)
	for _, size := range []int{0, 512, backup.Len() / 2, backup.Len() - 1600} {
		if err := store.Restore(bytes.NewReader(backup.Bytes()[:size]), fs); err == nil || len(must(fs.List())) > 0 {
			t.Fatalf("the first %d bytes gave %v, and left %v", size, err, must(fs.List()))
		}
	}
	if err := store.Restore(bytes.NewReader(bytes.Replace(backup.Bytes(), []byte("first"), []byte("fir5t"), 1)), fs); err == nil {
		t.Fatal("a damaged backup was restored")
	}
	check(t, store.Restore(bytes.NewReader(backup.Bytes()), fs))
	if err := store.Restore(&backup, fs); err == nil || !strings.Contains(err.Error(), "holds data already") {
		t.Fatalf("restoring over data gave %v", err)
	}
	check(t, checkSample(fs.Reboot()))
}

func BenchmarkAppend(b *testing.B) {
	l, data := must(begin(b, store.OS(b.TempDir())).Log(1)), noise(1, 256<<10)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		check(b, errors.Join(l.Append([]store.Record{{Seq: l.Last() + 1, Data: data}}), l.Trim(l.Last()-400)))
	}
}

func BenchmarkReadSnapshot(b *testing.B) {
	f, data := begin(b, store.OS(b.TempDir())), noise(1, 128<<20)
	w := f.NewSnapshot(store.Snapshot{})
	must(w.Section("s").Write(data))
	s := must(w.Finish())
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		must(io.ReadFull(f.Section(s, "s"), data))
	}
}

func TestAFewUnchangedBytesKeepNoFile(t *testing.T) {
	const size = 300 << 10
	fs := store.Memory()
	f := begin(t, fs)
	var previous store.Snapshot
	for round := range byte(2) {
		w := f.NewSnapshot(previous)
		must(w.Section("same").Write(noise(9, 100)))
		must(w.Section("changed").Write(noise(round, size)))
		previous = must(w.Finish())
		check(t, f.Commit(nil, []store.Snapshot{previous}, nil))
	}
	if kept := folderBytes(fs); kept > size*11/10 {
		t.Fatalf("%d bytes are kept for %d", kept, size)
	}
}
