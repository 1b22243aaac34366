package store

import (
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

// memoryFile keeps its bytes in blocks, so that growing never copies more than one.
type memoryFile struct {
	mu     sync.RWMutex
	blocks [][]byte // all but the last are full
	size   int64
}

const memoryBlock = 256 << 10

func (*memoryFile) Sync() error  { return nil }
func (*memoryFile) Close() error { return nil }

// from returns the bytes from an offset within the file to the end of their block.
func (f *memoryFile) from(offset int64) []byte {
	return f.blocks[offset/memoryBlock][offset%memoryBlock:]
}

func (f *memoryFile) ReadAt(p []byte, offset int64) (n int, err error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for n < len(p) {
		if offset < 0 || offset+int64(n) >= f.size {
			return n, io.EOF
		}
		n += copy(p[n:], f.from(offset+int64(n)))
	}
	return n, nil
}

func (f *memoryFile) Size() (int64, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.size, nil
}

func (f *memoryFile) Write(offset int64, parts ...[]byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.extend(offset)
	for _, part := range parts {
		for len(part) > 0 && offset < f.size {
			n := copy(f.from(offset), part)
			part, offset = part[n:], offset+int64(n)
		}
		f.append(part)
		offset += int64(len(part))
	}
	return nil
}

func (f *memoryFile) Truncate(size int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.extend(size)
	f.blocks, f.size = slices.Delete(f.blocks, int((size+memoryBlock-1)/memoryBlock), len(f.blocks)), size
	if rest := size % memoryBlock; rest > 0 {
		f.blocks[len(f.blocks)-1] = f.blocks[len(f.blocks)-1][:rest]
	}
	return nil
}

func (f *memoryFile) extend(size int64) { f.append(make([]byte, max(size-f.size, 0))) }

func (f *memoryFile) append(p []byte) {
	for len(p) > 0 {
		used := int(f.size % memoryBlock)
		if used == 0 { // the first block starts small, as most files stay so
			f.blocks = append(f.blocks, make([]byte, 0, min(f.size, memoryBlock)))
		}
		n, last := min(len(p), memoryBlock-used), &f.blocks[len(f.blocks)-1]
		*last, p, f.size = append(*last, p[:n]...), p[n:], f.size+int64(n)
	}
}
