package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/riffledb/riffle/internal/store"
	"github.com/riffledb/riffle/internal/store/storetest"
)

// modelLog is all that a log has been given, and what may be gone after a crash.
type modelLog struct {
	records []store.Record
	ends    map[int64]bool // the Seqs at which the log may end
	durable int64
	trimmed int64
}

// checkpoint is what one Commit stored.
type checkpoint struct {
	snapshot store.Snapshot
	state    []byte
	logs     []int64
}

// model drives a folder with random calls, and knows what it must then hold.
type model struct {
	t        *testing.T
	random   *rand.Rand
	folder   *store.Folder
	logs     map[int64]*modelLog
	seq      int64
	commits  []checkpoint // by the number in the manifest; 0 is none
	current  int
	possible int // a Commit that failed, and yet may count
}

func (m *model) bytes(n int) []byte {
	p := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(m.random.Uint64()), byte(m.random.Uint64())}).Read(p)
	return p
}

func (m *model) step() error {
	id := m.random.Int64N(3)
	l, want := must(m.folder.Log(id)), m.logs[id]
	if want == nil {
		want = &modelLog{ends: map[int64]bool{0: true}}
		m.logs[id] = want
	}
	switch n := m.random.IntN(20); {
	case n < 10:
		return m.append(l, want)
	case n < 13:
		err := l.Sync()
		if err == nil {
			want.durable = l.Last()
		}
		return err
	case n < 16:
		want.trimmed = max(want.trimmed, l.Last()-m.random.Int64N(8))
		return l.Trim(want.trimmed)
	case n < 17:
		return m.cut(l, want, max(l.Last()-m.random.Int64N(12), want.trimmed))
	}
	return m.commit()
}

func (m *model) append(l *store.Log, want *modelLog) error {
	group := make([]store.Record, 1+m.random.IntN(3))
	for i := range group {
		m.seq += 1 + m.random.Int64N(2)
		group[i] = store.Record{Seq: m.seq, Data: m.bytes([]int{0, 9, 700, 40_000}[m.random.IntN(4)])}
	}
	err := l.Append(group)
	if err == nil || m.folder.Err() != nil {
		want.records, want.ends[m.seq] = append(want.records, group...), true
	}
	return err
}

func (m *model) cut(l *store.Log, want *modelLog, after int64) error {
	kept, before := upTo(want.records, after), l.Last()
	err := l.Cut(after)
	want.durable, want.ends[lastSeq(kept)] = min(want.durable, lastSeq(kept)), true
	if err == nil && before > after {
		want.records, want.durable = kept, lastSeq(kept)
	}
	return err
}

func (m *model) commit() error {
	before := m.commits[m.current]
	next := checkpoint{state: slices.Concat(before.state[:len(before.state)*m.random.IntN(3)/2], m.bytes(m.random.IntN(3)*150_000))}
	next.state = next.state[:min(len(next.state), 400_000)]
	w := m.folder.NewSnapshot(before.snapshot)
	defer w.Abandon()
	_, _ = w.Section("state").Write(next.state) // Finish reports it
	var err error
	if next.snapshot, err = w.Finish(); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(m.logs)) {
		if m.random.IntN(8) > 0 {
			next.logs = append(next.logs, id)
		}
	}
	m.commits, m.possible = append(m.commits, next), len(m.commits)
	if err := m.folder.Commit([]byte(strconv.Itoa(m.possible)), []store.Snapshot{next.snapshot}, next.logs); err != nil {
		return err
	}
	m.current = m.possible
	for id, want := range m.logs {
		if slices.Contains(next.logs, id) {
			want.durable = lastSeq(want.records)
		} else if slices.Contains(before.logs, id) {
			delete(m.logs, id)
		}
	}
	return nil
}

// recover opens the folder, checks it against the model, and makes the model agree with what survived.
func (m *model) recover(fs *storetest.FS) {
	t, ops := m.t, fs.Ops()
	var err error
	if m.folder, err = store.Open(fs); err != nil {
		t.Fatal(err)
	}
	found, _ := strconv.Atoi(string(m.folder.Manifest()))
	if found != m.current && found != m.possible {
		t.Fatalf("found commit %d, want %d or %d", found, m.current, m.possible)
	}
	m.current, m.possible = found, found
	c := m.commits[found]
	if found > 0 && !bytes.Equal(must(io.ReadAll(m.folder.Section(c.snapshot, "state"))), c.state) {
		t.Fatalf("the state of commit %d differs", found)
	}
	for id, want := range m.logs {
		l := must(m.folder.Log(id))
		got := readAll(t, l, 0)
		if !slices.Contains(c.logs, id) {
			if delete(m.logs, id); len(got) > 0 {
				t.Fatalf("log %d is not named, and has %d records", id, len(got))
			}
			continue
		}
		if l.Last() < want.durable || !want.ends[l.Last()] || l.Trimmed() > want.trimmed {
			t.Fatalf("log %d holds (%d, %d], after a trim to %d and a sync to %d", id, l.Trimmed(), l.Last(), want.trimmed, want.durable)
		}
		want.records = upTo(want.records, l.Last())
		checkRecords(t, got, want.records[len(upTo(want.records, l.Trimmed())):])
	}
	if fs.Ops() != ops {
		t.Fatal("opening and reading changed the folder")
	}
}

func upTo(records []store.Record, seq int64) []store.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r store.Record) bool { return r.Seq > seq })
}

func lastSeq(records []store.Record) int64 {
	if len(records) == 0 {
		return 0
	}
	return records[len(records)-1].Seq
}

// live runs the folder until a fault, or for a while, and reports whether it is still sound.
func (m *model) live(fs *storetest.FS, fault storetest.Fault) bool {
	fs.Inject(fault, m.random.IntN(120))
	defer fs.Heal()
	if m.folder.Begin() != nil {
		return false
	}
	for _, want := range m.logs {
		want.durable = lastSeq(want.records)
	}
	for range 60 {
		switch err := m.step(); {
		case err == nil:
		case fault == storetest.Fill:
			if !errors.Is(err, syscall.ENOSPC) || m.folder.Err() != nil {
				m.t.Fatalf("a full disk gave %v, and left the folder with %v", err, m.folder.Err())
			}
			if m.possible = m.current; m.random.IntN(3) == 0 {
				fs.Heal()
			}
		case fault == storetest.FailSync:
			<-m.folder.Failed()
			if must(m.folder.Log(0)).Append([]store.Record{{Seq: m.seq + 1}}) == nil || m.folder.Commit(nil, nil, nil) == nil {
				m.t.Fatal("the folder can be written after a failed fsync")
			}
			return false
		default:
			return false
		}
	}
	return m.folder.Err() == nil
}

func TestFaultsLoseNothingDurable(t *testing.T) {
	seeds := 50
	if testing.Short() {
		seeds = 6
	}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := &model{t: t, random: rand.New(rand.NewPCG(seed, 1)), logs: map[int64]*modelLog{}, commits: []checkpoint{{}}}
			fs := storetest.New(seed)
			for range 6 {
				m.recover(fs)
				fault := []storetest.Fault{storetest.Crash, storetest.Crash, storetest.Fill, storetest.FailSync}[m.random.IntN(4)]
				if m.live(fs, fault) && fault == storetest.Fill && m.random.IntN(2) == 0 {
					check(t, m.folder.Close()) // only the process ends, and the kernel keeps what was not synced
				} else {
					fs = fs.Reboot()
				}
			}
			m.recover(fs)
		})
	}
}
