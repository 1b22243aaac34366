// Package store keeps a server's data folder: logs of records, snapshots of state,
// and the manifest that says which of them count. It knows nothing of what the
// bytes mean. docs/storage.md gives the layout.
package store

import (
	"errors"
	"io"
)

// FS is one flat folder. A change to a file survives a crash once the file is
// synced, and a change to the names once the folder is.
type FS interface {
	// Path returns what messages call a file, or the folder itself for "".
	Path(name string) string
	// Lock makes the folder if need be and keeps others out of it, or returns
	// ErrLocked. It comes before any other call.
	Lock() (io.Closer, error)
	List() ([]string, error)
	// Open opens a file for reading and writing. The file stays readable if it is removed.
	Open(name string) (File, error)
	// Create is Open for a file that it makes, or empties.
	Create(name string) (File, error)
	Rename(from, to string) error
	Remove(name string) error
	Sync() error
}

// File is an open file. Its methods may be called at once.
type File interface {
	io.ReaderAt
	io.Closer
	// Write puts the parts one after another from an offset. If it fails, some may have been written.
	Write(offset int64, parts ...[]byte) error
	Size() (int64, error)
	Truncate(size int64) error
	Sync() error
}

// ErrLocked says that another process has the folder open.
var ErrLocked = errors.New("it is in use by another riffle")
