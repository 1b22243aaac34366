package db

import (
	"fmt"
	"io"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/store"
)

// The one section in the snapshot of an object that has no flow.
const (
	streamSection = "stream"
	tableSection  = "table"
	cubeSection   = "cube"
)

// saveSection writes one section of a snapshot. The writer keeps any error for Finish.
func saveSection(w *store.SnapshotWriter, name string, persist func(*batch.Codec)) error {
	c := batch.Saving(w.Section(name))
	persist(c)
	return c.Close()
}

// loadSection reads one section of a snapshot, unless that is zero.
func (d *DB) loadSection(s store.Snapshot, name string, persist func(*batch.Codec)) error {
	if s == (store.Snapshot{}) {
		return nil
	}
	r := d.folder.Section(s, name)
	if r == nil {
		return fmt.Errorf("the checkpoint has no section %q: %w", name, batch.ErrCorrupt)
	}
	c := batch.Loading(r)
	persist(c)
	return c.Close()
}

func (d *DB) sections(s store.Snapshot) func(string) io.Reader {
	return func(name string) io.Reader { return d.folder.Section(s, name) }
}

// snapshot stores one section, and has record put it in the manifest.
func (d *DB) snapshot(previous store.Snapshot, name string, persist func(*batch.Codec), record func(*manifest, store.Snapshot)) error {
	w := d.folder.NewSnapshot(previous)
	defer w.Abandon()
	if err := saveSection(w, name, persist); err != nil {
		return err
	}
	s, err := w.Finish()
	if err != nil {
		return err
	}
	return d.commit(func(m *manifest) { record(m, s) })
}
