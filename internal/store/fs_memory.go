package store

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// Memory returns an empty folder that lasts as long as the value does.
func Memory() FS { return &memoryFS{files: map[string]*memoryFile{}} }

type memoryFS struct {
	locked atomic.Bool
	mu     sync.Mutex
	files  map[string]*memoryFile
}

func (*memoryFS) Path(name string) string { return "memory:" + name }
func (*memoryFS) Sync() error             { return nil }

func (m *memoryFS) Lock() (io.Closer, error) {
	if m.locked.Swap(true) {
		return nil, ErrLocked
	}
	return closer(func() error { m.locked.Store(false); return nil }), nil
}

func (m *memoryFS) List() ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.files)), nil
}

func (m *memoryFS) Open(name string) (File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if file := m.files[name]; file != nil {
		return file, nil
	}
	return nil, &fs.PathError{Op: "open", Path: m.Path(name), Err: fs.ErrNotExist}
}

func (m *memoryFS) Create(name string) (File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.files[name] = &memoryFile{}
	return m.files[name], nil
}

func (m *memoryFS) Remove(name string) error { return m.Rename(name, "") }

// Rename to "" removes the file.
func (m *memoryFS) Rename(from, to string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	file := m.files[from]
	if file == nil {
		return &fs.PathError{Op: "unlink", Path: m.Path(from), Err: fs.ErrNotExist}
	}
	if delete(m.files, from); to != "" {
		m.files[to] = file
	}
	return nil
}

type memoryFile struct {
	mu   sync.RWMutex
	data []byte
}

func (*memoryFile) Sync() error  { return nil }
func (*memoryFile) Close() error { return nil }

func (f *memoryFile) ReadAt(p []byte, offset int64) (int, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return bytes.NewReader(f.data).ReadAt(p, offset)
}

func (f *memoryFile) Size() (int64, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return int64(len(f.data)), nil
}

func (f *memoryFile) Write(offset int64, parts ...[]byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.extend(offset)
	for _, part := range parts {
		f.data = append(f.data, part[copy(f.data[offset:], part):]...)
		offset += int64(len(part))
	}
	return nil
}

func (f *memoryFile) Truncate(size int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.extend(size)
	f.data = f.data[:size]
	return nil
}

func (f *memoryFile) extend(size int64) {
	f.data = append(f.data, make([]byte, max(size-int64(len(f.data)), 0))...)
}
