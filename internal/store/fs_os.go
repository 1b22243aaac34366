package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// OS returns a folder of the operating system's. Only its owner can read what is made there.
func OS(dir string) FS { return &osFS{dir: dir} }

type osFS struct {
	dir  string
	root *os.Root // whose files can be removed while open, on Windows too
}

func (o *osFS) Path(name string) string { return filepath.Join(o.dir, name) }

func (o *osFS) Lock() (io.Closer, error) {
	if err := makeFolder(filepath.Clean(o.dir)); err != nil {
		return nil, err
	}
	lock, err := lockFolder(o.dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(o.dir)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	o.root = root
	return closer(func() error { return errors.Join(root.Close(), lock.Close()) }), nil
}

// makeFolder is os.MkdirAll, durably.
func makeFolder(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return SyncFolder(parent)
}

type closer func() error

func (c closer) Close() error { return c() }

func (o *osFS) List() ([]string, error) {
	entries, err := os.ReadDir(o.dir)
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (o *osFS) Open(name string) (File, error)   { return o.open(name, 0) }
func (o *osFS) Create(name string) (File, error) { return o.open(name, os.O_CREATE|os.O_TRUNC) }
func (o *osFS) Rename(from, to string) error     { return o.root.Rename(from, to) }
func (o *osFS) Remove(name string) error         { return o.root.Remove(name) }
func (o *osFS) Sync() error                      { return SyncFolder(o.dir) }

func (o *osFS) open(name string, flags int) (File, error) {
	file, err := o.root.OpenFile(name, os.O_RDWR|flags, 0o600)
	if err != nil {
		return nil, err
	}
	return osFile{file}, nil
}

type osFile struct{ *os.File }

func (f osFile) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }
