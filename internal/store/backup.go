package store

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"
)

// part is the start of a file that a backup holds open.
type part struct {
	name string
	file File
	size int64
}

// Backup writes a tar of the folder as it is now: what a crash that lost nothing would
// leave. Writing may go on meanwhile.
func (f *Folder) Backup(w io.Writer) error {
	parts, m, cuts, err := f.capture()
	defer func() {
		for _, p := range parts {
			_ = p.file.Close() // nothing was written to it
		}
	}()
	if err != nil {
		return err
	}
	archive, now := tar.NewWriter(w), time.Now()
	add := func(name string, r io.ReaderAt, size int64) error {
		err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: now})
		if err == nil {
			_, err = io.CopyN(archive, io.NewSectionReader(r, 0, size), size)
		}
		return err
	}
	for _, p := range parts {
		err := add(p.name, p.file, p.size)
		if f.cuts.Load() != cuts {
			return errors.New("a view went back to its checkpoint during the backup; make the backup again")
		} else if err != nil {
			return fmt.Errorf("cannot back up %s: %w", f.fs.Path(p.name), err)
		}
	}
	// The manifest is last, so that a backup that was cut short has none.
	encoded := m.encode()
	if err := add(manifestName, bytes.NewReader(encoded), int64(len(encoded))); err != nil {
		return err
	}
	return archive.Close()
}

// capture opens all the files that the manifest needs, at one instant.
func (f *Folder) capture() (parts []part, m manifest, cuts int64, err error) {
	f.committing.Lock()
	defer f.committing.Unlock()
	m, sizes := f.manifest, map[string]int64{}
	m.logs = maps.Clone(m.logs)
	for _, l := range f.allLogs() {
		if _, named := m.logs[l.id]; named {
			l.writing.Lock()
			defer l.writing.Unlock()
			m.logs[l.id] = l.last
			for _, s := range l.segments {
				sizes[s.name] = s.size
			}
		}
	}
	f.mu.Lock()
	for _, s := range m.snapshots {
		for id := range f.packsOf(s) {
			sizes[packName(id)] = f.packs[id].size
		}
	}
	f.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		file, err := f.fs.Open(name)
		if err != nil {
			return parts, m, 0, err
		}
		parts = append(parts, part{name, file, sizes[name]})
	}
	return parts, m, f.cuts.Load(), nil
}

// Restore unpacks a backup into a folder that holds no data, and verifies all of it.
// If it fails, it removes what it wrote.
func Restore(r io.Reader, fs FS) (err error) {
	lock, err := fs.Lock()
	if err != nil {
		return fmt.Errorf("cannot restore into %s: %w", fs.Path(""), err)
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	names, err := fs.List()
	if err != nil {
		return err
	}
	if slices.Contains(names, manifestName) || slices.ContainsFunc(names, holdsData) {
		return fmt.Errorf("%s holds data already; restore into a new folder", fs.Path(""))
	}
	if names, err = unpack(tar.NewReader(r), fs); err == nil {
		err = verify(fs)
	}
	if err == nil {
		err = fs.Sync()
	}
	if err == nil {
		err = fs.Rename(draftName, manifestName)
	}
	if err != nil {
		for _, name := range names {
			_ = fs.Remove(name) // the first error says more
		}
		return fmt.Errorf("cannot restore the backup: %w", err)
	}
	return fs.Sync()
}

// unpack returns the files that it made. The manifest is left as a draft.
func unpack(archive *tar.Reader, fs FS) (names []string, err error) {
	buffer := make([]byte, readAhead)
	for {
		h, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && slices.Contains(names, draftName):
			return names, nil
		case errors.Is(err, io.EOF):
			return names, errors.New("it has no manifest, so it is cut short or is not riffle's")
		case err != nil:
			return names, err
		case h.Name == manifestName:
			h.Name = draftName
		case !holdsData(h.Name):
			return names, fmt.Errorf("it holds %q, which is no file of a data folder", h.Name)
		}
		file, err := fs.Create(h.Name)
		if err != nil {
			return names, err
		}
		names = append(names, h.Name)
		for offset := int64(0); offset < h.Size && err == nil; offset += readAhead {
			p := buffer[:min(h.Size-offset, readAhead)]
			if _, err = io.ReadFull(archive, p); err == nil {
				err = file.Write(offset, p)
			}
		}
		if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
			return names, err
		}
	}
}

// verify reads all that the draft manifest names.
func verify(fs FS) (err error) {
	f := newFolder(fs)
	defer func() { err = errors.Join(err, f.Close()) }()
	if err := f.load(draftName); err != nil {
		return err
	}
	for s, x := range f.indexes {
		for name := range x {
			if _, err := io.Copy(io.Discard, f.Section(s, name)); err != nil {
				return err
			}
		}
	}
	return each(f.allLogs(), func(l *Log) error { return l.Verify(0) })
}
