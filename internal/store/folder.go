package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Folder is an open data folder. Its methods may be called at once.
type Folder struct {
	fs     FS
	lock   io.Closer
	fresh  bool     // it had no manifest
	debris []string // files that the manifest does not name, for Begin to remove
	begun  atomic.Bool
	closed atomic.Bool
	cuts   atomic.Int64 // how many times a log has been cut

	failOnce sync.Once
	failed   chan struct{}
	failure  error

	committing sync.Mutex // held while the manifest is replaced; taken before a log's locks

	mu       sync.Mutex // taken after a log's locks
	manifest manifest   // changed with committing held too
	logs     map[int64]*Log
	packs    map[int64]*pack
	indexes  map[Snapshot]index
	writers  map[Snapshot]*SnapshotWriter // neither committed nor abandoned
	lastPack int64
}

// Open locks a folder, which it makes if need be, and checks its manifest, the end
// of each log and the index of each snapshot. Until Begin nothing on disk changes,
// and only reading is possible.
func Open(fs FS) (*Folder, error) {
	lock, err := fs.Lock()
	if err != nil {
		return nil, fmt.Errorf("cannot open the data folder %s: %w", fs.Path(""), err)
	}
	f := newFolder(fs)
	f.lock = lock
	if err := f.load(manifestName); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func newFolder(fs FS) *Folder {
	return &Folder{
		fs: fs, failed: make(chan struct{}), logs: map[int64]*Log{}, packs: map[int64]*pack{},
		indexes: map[Snapshot]index{}, writers: map[Snapshot]*SnapshotWriter{},
	}
}

func (f *Folder) load(manifestFile string) error {
	names, err := f.fs.List()
	if err != nil {
		return err
	}
	if f.fresh = !slices.Contains(names, manifestFile); f.fresh {
		if i := slices.IndexFunc(names, holdsData); i >= 0 {
			return fmt.Errorf("%s is missing, though %s is there; restore the data folder from a backup", f.fs.Path(manifestFile), names[i])
		}
		return nil
	}
	if f.manifest, err = readManifest(f.fs, manifestFile); err != nil {
		return err
	}
	for _, s := range f.manifest.snapshots {
		if err := f.loadSnapshot(s); err != nil {
			return err
		}
	}
	for id := range f.manifest.logs {
		f.logs[id] = &Log{folder: f, id: id}
	}
	for _, name := range names {
		if id, after, ok := parseSegmentName(name); ok && f.logs[id] != nil {
			f.logs[id].segments = append(f.logs[id].segments, &segment{name: name, after: after})
		} else if id, ok := parsePackName(name); ok && f.packs[id] != nil {
			f.lastPack = max(f.lastPack, id)
		} else if holdsData(name) || name == draftName {
			f.debris = append(f.debris, name)
		}
	}
	return each(f.allLogs(), func(l *Log) error { return l.load(f.manifest.logs[l.id]) })
}

func holdsData(name string) bool {
	_, _, isSegment := parseSegmentName(name)
	_, isPack := parsePackName(name)
	return isSegment || isPack
}

func (f *Folder) allLogs() []*Log {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Values(f.logs), func(a, b *Log) int { return cmp.Compare(a.id, b.id) })
}

// each works on several logs at once, so that their waits for the disk overlap.
func each(logs []*Log, work func(*Log) error) error {
	var group errgroup.Group
	group.SetLimit(16)
	for _, l := range logs {
		group.Go(func() error { return work(l) })
	}
	return group.Wait()
}

// Begin repairs what a crash left, makes all that Open found durable, and allows writing.
func (f *Folder) Begin() error {
	f.committing.Lock()
	defer f.committing.Unlock()
	// After a kill the manifest that Open read may not be durable yet, and the one before needs the debris.
	if err := f.sync(f.fs); err != nil {
		return err
	}
	for ; len(f.debris) > 0; f.debris = f.debris[1:] {
		if err := f.remove(f.debris[0]); err != nil {
			return err
		}
	}
	err := each(f.allLogs(), (*Log).repair)
	if err == nil && f.fresh {
		err = f.replace(f.manifest)
	}
	f.begun.Store(err == nil)
	return err
}

// Manifest returns what was last committed, or nil. The caller must not change it.
func (f *Folder) Manifest() []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.manifest.payload
}

// Commit syncs the logs named and replaces the manifest, all at once and durably.
// It then deletes the snapshots and logs that the last Commit named and this one
// does not. One that was never named stays until it is abandoned, or until a restart.
// If Commit fails and Err is nil, the manifest before still holds.
func (f *Folder) Commit(payload []byte, snapshots []Snapshot, logs []int64) error {
	f.committing.Lock()
	defer f.committing.Unlock()
	if err := f.writable(); err != nil {
		return err
	}
	next := manifest{payload: slices.Clone(payload), logs: map[int64]int64{}}
	for _, s := range snapshots {
		if _, err := f.index(s); err != nil {
			return err
		} else if s != (Snapshot{}) {
			next.snapshots = append(next.snapshots, s)
		}
	}
	named := make([]*Log, len(logs))
	for i, id := range logs {
		l, err := f.Log(id)
		if err != nil {
			return err
		}
		named[i], next.logs[id] = l, l.Last()
	}
	before := f.manifest
	if err := each(named, (*Log).Sync); err != nil {
		return err
	}
	if err := f.replace(next); err != nil {
		return err
	}
	for _, l := range f.allLogs() {
		_, was := before.logs[l.id]
		if _, is := next.logs[l.id]; was && !is {
			l.drop()
		}
	}
	f.release(next.snapshots...)
	return nil
}

// Failed is closed once an fsync has failed. Nothing can be written from then on,
// since what the disk holds is no longer known.
func (f *Folder) Failed() <-chan struct{} { return f.failed }

// Err returns why Failed is closed, or nil.
func (f *Folder) Err() error {
	select {
	case <-f.failed:
		return f.failure
	default:
		return nil
	}
}

// poison fails the folder unless err is nil.
func (f *Folder) poison(err error) error {
	if err != nil {
		f.failOnce.Do(func() {
			f.failure = fmt.Errorf("the data folder %s can no longer be written safely: %w; check the disk, then start riffle again", f.fs.Path(""), err)
			close(f.failed)
		})
	}
	return f.Err()
}

func (f *Folder) sync(file interface{ Sync() error }) error {
	if err := f.Err(); err != nil {
		return err
	}
	return f.poison(file.Sync())
}

// remove syncs, so that files go in the order of the calls whatever a crash keeps.
func (f *Folder) remove(name string) error {
	if err := f.fs.Remove(name); err != nil {
		return err
	}
	return f.sync(f.fs)
}

func (f *Folder) writable() error {
	if !f.begun.Load() || f.closed.Load() {
		return fmt.Errorf("the data folder %s is not open for writing", f.fs.Path(""))
	}
	return f.Err()
}

// Close gives up the folder. It syncs nothing.
func (f *Folder) Close() error {
	f.committing.Lock()
	defer f.committing.Unlock()
	if f.closed.Swap(true) {
		return nil
	}
	var err error
	for _, l := range f.allLogs() {
		unlock := l.exclude()
		err = errors.Join(err, l.setTail(nil))
		unlock()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range f.packs {
		err = errors.Join(err, p.file.Close())
	}
	if f.lock != nil {
		err = errors.Join(err, f.lock.Close())
	}
	return err
}
