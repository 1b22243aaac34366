package store

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// lockFolder holds a file that nobody else can open, and that goes with the process.
func lockFolder(dir string) (io.Closer, error) {
	path, err := windows.UTF16PtrFromString(filepath.Join(dir, "lock"))
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(path, windows.GENERIC_WRITE, 0, nil, windows.OPEN_ALWAYS, windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		err = ErrLocked
	}
	if err != nil {
		return nil, err
	}
	return closer(func() error { return windows.CloseHandle(handle) }), nil
}

// SyncFolder does nothing: Windows has no documented way to sync a folder, and NTFS
// journals changes to names in order.
func SyncFolder(string) error { return nil }

// LockFile returns ErrLocked if another has locked a file and not yet closed it. It
// stops no reader, since it locks one byte far beyond the end.
func LockFile(file *os.File) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: 1 << 30})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrLocked
	}
	return err
}
