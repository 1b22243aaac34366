package db

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/store"
)

// recover brings every object to its checkpoint, and only if all is well starts to write.
func (d *DB) recover() error {
	m, err := parseManifest(d.folder.Manifest())
	if err != nil {
		return fmt.Errorf("%s: %w", d.FS.Path(""), err)
	}
	if len(m.Objects) == 0 {
		m.LastID++
		m.Objects = []entry{{definition: rejectsDefinition(m.LastID)}}
	}
	d.manifest.Store(m)
	d.lastID.Store(m.LastID)
	d.setFlows(nil)
	objects := make([]*object, len(m.Objects))
	for i, e := range m.Objects {
		if objects[i], err = d.parseObject(e.definition); err != nil {
			return err
		}
		if d.clock.last = max(d.clock.last, m.Clock); objects[i].log != nil {
			d.clock.last = max(d.clock.last, objects[i].log.Last())
		}
	}
	d.objects.Store(&objects)
	d.rejects = objects[0].body.(*stream)
	flows, opened, err := d.load(objects)
	if err == nil {
		err = d.begin(objects)
	}
	if err != nil {
		return err
	}
	d.declaring.Lock()
	defer d.declaring.Unlock()
	for i, f := range flows {
		f.launch(opened[i])
	}
	d.workers.Go(d.housekeep)
	return nil
}

// load reads all the checkpoints, side by side. It returns the flows, and for each
// any reason, other than damage, why it could not be opened.
func (d *DB) load(objects []*object) (flows []*flow, opened []error, err error) {
	flows = d.savedFlows(objects)
	errs := make([]error, len(flows)+len(objects)+1)
	var wg sync.WaitGroup
	for i, f := range flows {
		wg.Go(func() { errs[i] = f.open(objects) })
	}
	for i, o := range objects {
		wg.Go(func() {
			if err := o.load(o.saved()); err != nil {
				errs[len(flows)+i] = fmt.Errorf("the %s %s cannot be recovered: %w", o.create.Kind, o.name(), err)
			}
		})
	}
	errs[len(errs)-1] = verify(objects)
	wg.Wait()
	opened = errs[:len(flows)]
	if at := slices.IndexFunc(opened, isDamage); at >= 0 {
		return nil, nil, fmt.Errorf("the view %s cannot be recovered: %w", flows[at].names(), opened[at])
	}
	return flows, opened, cmp.Or(errs[len(flows):]...)
}

func isDamage(err error) bool {
	_, damaged := errors.AsType[*store.Damage](err)
	return damaged || errors.Is(err, batch.ErrCorrupt)
}

// savedFlows puts together the views that were saved together, or were born so and never saved.
func (d *DB) savedFlows(objects []*object) (flows []*flow) {
	views := slices.DeleteFunc(bodies[*view](objects), func(v *view) bool { return v.Global != "" })
	for _, v := range views {
		v.link(objects)
	}
	for len(views) > 0 {
		first, from := views[0], views[0].saved()
		var group []*view
		views = slices.DeleteFunc(views, func(v *view) bool {
			together := v.saved().Snapshot == from.Snapshot && v.twins(first)
			if together || v == first {
				group = append(group, v)
			}
			return together || v == first
		})
		h := history{born: first.Born, base: from}
		if from.Snapshot.File != 0 { // the steps to the checkpoint are no longer known
			h.first, h.baseAt = 1, 1
		}
		f := d.newFlow(group, h)
		if flows = append(flows, f); h.first > 0 {
			f.fed.Store(mostRepeated + 1)
		}
	}
	return flows
}

// mostVerified is how many bytes of logs start-up reads only to find damage early.
// Whatever is read later is verified then.
const mostVerified = 256 << 20

func verify(objects []*object) error {
	left := int64(mostVerified)
	for _, o := range objects {
		if o.log == nil || o.log.Bytes() > left {
			continue
		}
		if err := o.log.Verify(o.log.Trimmed()); err != nil {
			return fmt.Errorf("the %s %s cannot be recovered: %w", o.create.Kind, o.name(), err)
		}
		left -= o.log.Bytes()
	}
	return nil
}

func (d *DB) begin(objects []*object) error {
	if err := d.folder.Begin(); err != nil {
		return err
	}
	if d.folder.Manifest() == nil {
		if err := d.commit(func(*manifest) {}); err != nil {
			return err
		}
	}
	// Views come first, so that no sink sees output that is about to be cut.
	for _, views := range []bool{true, false} {
		for _, o := range objects {
			if _, isView := o.body.(*view); isView == views {
				if err := o.start(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
