package db

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/store"
)

// version is that of what this package stores: the manifest, records and sections.
const version = 1

// manifest is the catalog, and how far each object has been saved. It is never
// changed in place.
type manifest struct {
	Version int     `json:"version"`
	Clock   int64   `json:"clock"` // no position is after it
	LastID  int64   `json:"last_id"`
	Objects []entry `json:"objects"`

	spare int // see archivesOf
}

// entry is one object in the manifest.
type entry struct {
	definition
	Saved saved `json:"saved"`
}

// definition is what never changes of an object.
type definition struct {
	ID       int64             `json:"id"`
	SQL      string            `json:"sql"`
	Settings map[string]string `json:"settings,omitempty"`
	Fields   []batch.Field     `json:"fields,omitempty"`
	Log      int64             `json:"log,omitempty"`
	// Time and Weight are those of a stream's source; see connect.Info.
	Time       string           `json:"time,omitempty"`
	Weight     string           `json:"weight,omitempty"`
	CubeInputs []plan.CubeInput `json:"cube_inputs,omitempty"`
	// Pinned opens that source again; see connect.Lasting.
	Pinned connect.Options `json:"pinned,omitempty"`

	// The rest is for a materialized view. It started at Born, with its Inputs' rows
	// then retained. Its output is what its log has after From.
	Inputs   []int64   `json:"inputs,omitempty"`
	Mode     plan.Mode `json:"mode,omitempty"`
	Revision bool      `json:"revision,omitempty"`
	Born     int64     `json:"born,omitempty"`
	From     int64     `json:"from,omitempty"`
	// Unrepeatable says that it starts with files or a cube's frames, which could differ another time.
	Unrepeatable bool `json:"unrepeatable,omitempty"`
	// Made, unless 0, is its now(). That is after Born if it joined the flow of older views.
	Made int64 `json:"made,omitempty"`
	// Replaced is how far the view that it replaced had come. Sinks have had that much.
	Replaced *progress `json:"replaced,omitempty"`
	// Global is the id of a global view, which has no Inputs, and Reads the name of its shared stream.
	Global string `json:"global,omitempty"`
	Reads  string `json:"reads,omitempty"`
}

// progress is the last record that a view has read, and the clock of its latest refresh.
type progress struct {
	Position int64 `json:"position"`
	Clock    int64 `json:"clock"`
}

// saved is an object's checkpoint: its state after the records up to Position of
// the logs that it reads or, if it is a stream or a table, of its own.
type saved struct {
	Snapshot store.Snapshot   `json:"snapshot,omitzero"`
	Position int64            `json:"position,omitempty"`
	Output   int64            `json:"output,omitempty"`   // the last record that a view had written
	State    []byte           `json:"state,omitempty"`    // of a sink's destination
	Archives []store.Snapshot `json:"archives,omitempty"` // of a cube's cold frames
}

func parseManifest(data []byte) (*manifest, error) {
	m := &manifest{Version: version}
	if data == nil {
		return m, nil
	}
	var head struct{ Version int }
	if err := json.Unmarshal(data, &head); err == nil && head.Version > version {
		return nil, fmt.Errorf("the catalog is in format %d, and this riffle reads up to %d; use a newer riffle", head.Version, version)
	}
	if err := json.Unmarshal(data, m); err != nil {
		return nil, fmt.Errorf("the catalog cannot be read: %w", err)
	}
	return m, nil
}

func (m *manifest) index(id int64) int {
	return slices.IndexFunc(m.Objects, func(e entry) bool { return e.ID == id })
}

// save records an object's checkpoint, unless the object is gone.
func (m *manifest) save(id int64, s saved) {
	if at := m.index(id); at >= 0 {
		m.Objects[at].Saved = s
	}
}

// commit replaces the manifest by an edited copy. All the logs are synced first.
func (d *DB) commit(edit func(*manifest)) error {
	d.committing.Lock()
	defer d.committing.Unlock()
	m := &manifest{Version: version, Objects: slices.Clone(d.manifest.Load().Objects)}
	edit(m)
	m.Clock, m.LastID = d.clock.now(), d.lastID.Load()
	var snapshots []store.Snapshot
	snapshots, m.spare = d.archivesOf(m)
	var logs []int64
	for _, e := range m.Objects {
		if snapshots = append(snapshots, e.Saved.Snapshot); e.Log != 0 {
			logs = append(logs, e.Log)
		}
	}
	data, err := json.Marshal(m)
	if err == nil {
		err = d.folder.Commit(data, snapshots, logs)
	}
	if err == nil {
		d.manifest.Store(m)
		d.committed.fire()
	}
	return err
}
