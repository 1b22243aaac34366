package store

import (
	"errors"
	"maps"
	"slices"
)

const (
	manifestName  = "manifest"
	draftName     = "manifest.new"
	manifestMagic = "riffle-m"
)

// manifest says what the folder holds.
type manifest struct {
	payload   []byte // the caller's
	snapshots []Snapshot
	logs      map[int64]int64 // for each log, a Seq up to which it is known to be durable
}

func (m manifest) encode() []byte {
	p := appendNumbers(nil, int64(len(m.logs)))
	for _, id := range slices.Sorted(maps.Keys(m.logs)) {
		p = appendNumbers(p, id, m.logs[id])
	}
	p = appendNumbers(p, int64(len(m.snapshots)))
	for _, s := range m.snapshots {
		p = appendNumbers(p, s.File)
	}
	return seal(manifestMagic, append(p, m.payload...))
}

func decodeManifest(p []byte, path string) (manifest, error) {
	m := manifest{logs: map[int64]int64{}}
	f, err := unseal(manifestMagic, p, path, 0)
	if err != nil {
		return m, err
	}
	for range f.count() {
		id := f.number()
		m.logs[id] = f.number()
	}
	for range f.count() {
		m.snapshots = append(m.snapshots, Snapshot{f.number()})
	}
	if f.short {
		return m, &Damage{path, 0, "its lists are cut short"}
	}
	if len(f.rest) > 0 {
		m.payload = f.rest
	}
	return m, nil
}

func readManifest(fs FS, name string) (manifest, error) {
	file, err := fs.Open(name)
	if err != nil {
		return manifest{}, err
	}
	size, err := file.Size()
	p := make([]byte, size)
	if err = errors.Join(err, readAt(file, fs.Path(name), p, 0), file.Close()); err != nil {
		return manifest{}, err
	}
	return decodeManifest(p, fs.Path(name))
}

// replace makes m the manifest, durably and all at once. The caller holds f.committing.
func (f *Folder) replace(m manifest) error {
	file, err := f.fs.Create(draftName)
	if err != nil {
		return err
	}
	if err = file.Write(0, m.encode()); err == nil {
		err = f.sync(file)
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = f.fs.Rename(draftName, manifestName)
	}
	if err == nil {
		err = f.sync(f.fs)
	}
	if err == nil {
		f.mu.Lock()
		f.manifest = m
		f.mu.Unlock()
	}
	return err
}
