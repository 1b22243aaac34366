// Package storetest provides a file system that can crash, fill up and fail an fsync.
package storetest

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"

	"github.com/riffledb/riffle/internal/store"
)

// Fault is something that goes wrong with a disk.
type Fault int

// The faults.
const (
	Crash    Fault = iota + 1 // the operation and all after it fail with ErrCrashed
	Fill                      // creating and writing fail with ENOSPC, until Heal
	FailSync                  // the next fsync fails, and what it covered may never be durable
)

// ErrCrashed is what an FS returns once it has crashed.
var ErrCrashed = errors.New("the machine has crashed")

// sector is the unit in which writes that were not synced survive a crash.
const sector = 512

// FS is a store.FS in memory that remembers what was synced.
type FS struct {
	live store.FS // what a running program sees

	mu      sync.Mutex
	random  *rand.Rand
	nodes   map[string]*node
	durable map[string]*node
	renames []rename // since the folder was synced
	ops     int
	planned Fault
	at      int
	fault   Fault // in force
}

// node is the contents of a file, under whatever name.
type node struct {
	file    store.File
	durable []byte
	changes []change // since the file was synced
}

// change is a write, or with no data a truncation.
type change struct {
	offset int64
	data   []byte
}

// rename from "" makes a file, and to "" removes one.
type rename struct {
	from, to string
	node     *node
}

// New returns an empty folder. The seed decides what each crash keeps.
func New(seed uint64) *FS {
	return &FS{live: store.Memory(), random: rand.New(rand.NewPCG(seed, 0)), nodes: map[string]*node{}, durable: map[string]*node{}}
}

// Inject makes a fault start after n more operations that change or sync something; for 0, with the next.
func (f *FS) Inject(fault Fault, n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.planned, f.at = fault, f.ops+n
}

// Heal ends any fault but a crash that has happened.
func (f *FS) Heal() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.planned = 0; f.fault != Crash {
		f.fault = 0
	}
}

// Ops returns how many operations that change or sync something have been tried.
func (f *FS) Ops() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ops
}

// Reboot crashes f, if it has not crashed, and returns the folder as a power cut leaves
// it: all that was synced, and any of the other sectors, truncations and changes of name.
func (f *FS) Reboot() *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fault = Crash
	next, names := New(f.random.Uint64()), maps.Clone(f.durable)
	keep := f.chance()
	for _, r := range f.renames {
		if keep() {
			r.apply(names)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		n := &node{durable: names[name].after(f.chance())}
		n.file, _ = next.live.Create(name) // memory does not fail
		_ = n.file.Write(0, n.durable)
		next.nodes[name], next.durable[name] = n, n
	}
	return next
}

// chance returns a coin that says never, always, mostly or half the time.
func (f *FS) chance() func() bool {
	p := []float64{0, 1, 0.95, 0.5}[f.random.IntN(4)]
	return func() bool { return f.random.Float64() < p }
}

func (r rename) apply(names map[string]*node) {
	if delete(names, r.from); r.to != "" {
		names[r.to] = r.node
	}
}

// after returns the contents with those changes that keep chooses.
func (n *node) after(keep func() bool) []byte {
	data := slices.Clone(n.durable)
	for _, c := range n.changes {
		if keep() {
			data = c.apply(data)
		}
	}
	return data
}

func (c change) apply(data []byte) []byte {
	data = append(data, make([]byte, max(int(c.offset)+len(c.data)-len(data), 0))...)
	if copy(data[c.offset:], c.data); c.data == nil {
		return data[:c.offset]
	}
	return data
}

// do counts an operation and runs it, unless the machine has crashed.
func (f *FS) do(operation func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.planned != 0 && f.ops >= f.at && f.fault != Crash {
		f.fault, f.planned = f.planned, 0
	}
	if f.ops++; f.fault == Crash {
		return ErrCrashed
	}
	return operation()
}

func (f *FS) rename(from, to string, n *node) {
	r := rename{from, to, n}
	r.apply(f.nodes)
	f.renames = append(f.renames, r)
}

// failsSync reports whether this fsync is the one to fail.
func (f *FS) failsSync() bool {
	fails := f.fault == FailSync
	if fails {
		f.fault = 0
	}
	return fails
}

// Path implements store.FS.
func (f *FS) Path(name string) string { return f.live.Path(name) }

// Lock implements store.FS.
func (f *FS) Lock() (io.Closer, error) { return f.live.Lock() }

// List implements store.FS.
func (f *FS) List() ([]string, error) { return f.live.List() }

// Open implements store.FS.
func (f *FS) Open(name string) (store.File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	opened, err := f.live.Open(name)
	if err != nil {
		return nil, err
	}
	return &file{opened, f, f.nodes[name]}, nil
}

// Create implements store.FS.
func (f *FS) Create(name string) (created store.File, err error) {
	err = f.do(func() error {
		if f.fault == Fill {
			return &fs.PathError{Op: "create", Path: f.Path(name), Err: syscall.ENOSPC}
		}
		n := &node{}
		n.file, _ = f.live.Create(name) // memory does not fail
		f.rename("", name, n)
		created = &file{n.file, f, n}
		return nil
	})
	return created, err
}

// Rename implements store.FS.
func (f *FS) Rename(from, to string) error {
	return f.do(func() error {
		err := f.live.Rename(from, to)
		if err == nil {
			f.rename(from, to, f.nodes[from])
		}
		return err
	})
}

// Remove implements store.FS.
func (f *FS) Remove(name string) error { return f.Rename(name, "") }

// Sync implements store.FS.
func (f *FS) Sync() error {
	return f.do(func() error {
		if f.failsSync() {
			return syscall.EIO
		}
		f.durable, f.renames = maps.Clone(f.nodes), nil
		return nil
	})
}

type file struct {
	store.File
	fs   *FS
	node *node
}

func (f *file) Write(offset int64, parts ...[]byte) error {
	return f.fs.do(func() (err error) {
		data := slices.Concat(parts...)
		if f.fs.fault == Fill {
			data, err = data[:f.fs.random.IntN(len(data)+1)], syscall.ENOSPC
		}
		_ = f.File.Write(offset, data) // memory does not fail
		for len(data) > 0 {
			n := min(len(data), sector-int(offset%sector))
			f.node.changes = append(f.node.changes, change{offset, data[:n]})
			offset, data = offset+int64(n), data[n:]
		}
		return err
	})
}

func (f *file) Truncate(size int64) error {
	return f.fs.do(func() error {
		f.node.changes = append(f.node.changes, change{offset: size})
		return f.File.Truncate(size)
	})
}

func (f *file) Sync() error {
	return f.fs.do(func() error {
		n := f.node
		if f.fs.failsSync() { // as Linux does, it forgets that the pages were dirty
			n.durable, n.changes = n.after(f.fs.chance()), nil
			return syscall.EIO
		}
		for _, c := range n.changes {
			n.durable = c.apply(n.durable)
		}
		n.changes = nil
		return nil
	})
}
