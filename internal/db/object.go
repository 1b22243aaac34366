package db

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/store"
)

// object is a declared object and what is behind it.
type object struct {
	definition
	db     *DB
	create *sql.Create
	log    *store.Log // nil unless it has one
	retain int64      // how long the log keeps a record
	body              // never nil
}

// body is what one kind of object does.
type body interface {
	// load brings it to its checkpoint and through its log. It changes nothing on disk.
	load(saved) error
	// start starts the work that it does by itself, once it is in the manifest.
	start() error
	// rows returns its rows as they are now, or nil if it has none of its own.
	rows() connect.Source
	// close ends its work, and tells whoever waits for it why.
	close(cause error)
}

// inert is the body of a plain view, and the part of other bodies that does nothing.
type inert struct{}

func (inert) load(saved) error     { return nil }
func (inert) start() error         { return nil }
func (inert) rows() connect.Source { return nil }
func (inert) close(error)          {}

const usualRetention = batch.Day

func (d *DB) newObject(def definition, c *sql.Create) (o *object, err error) {
	o = &object{definition: def, db: d, create: c, retain: usualRetention, body: inert{}}
	if option := o.option("retain"); option != nil {
		if o.retain, err = engine.DurationOption(option); err != nil {
			return nil, err
		}
	}
	if def.Log != 0 {
		if o.log, err = d.folder.Log(def.Log); err != nil {
			return nil, err
		}
	}
	switch c.Kind {
	case sql.StreamObject:
		o.body = newStream(o)
	case sql.TableObject:
		o.body, err = newTable(o)
	case sql.MaterializedViewObject:
		o.body, err = newView(o)
	case sql.CubeObject:
		o.body, err = newCube(o)
	case sql.SinkObject:
		o.body = &sink{object: o}
	case sql.ViewObject:
	default:
		err = sql.Errorf(c.Name, "a data folder cannot hold a %s", c.Kind)
	}
	return o, err
}

// parseObject is newObject for an entry of the manifest.
func (d *DB) parseObject(def definition) (*object, error) {
	statements, err := sql.Parse(def.SQL)
	if err != nil {
		return nil, fmt.Errorf("the catalog's object %d cannot be read: %w", def.ID, err)
	}
	return d.newObject(def, statements[0].(*sql.Create))
}

func (o *object) name() string { return o.create.Name.Name }

func (o *object) gone() error { return fmt.Errorf("%s has been dropped or replaced", o.name()) }

func (o *object) info() connect.Info {
	return connect.Info{Name: o.name(), Fields: o.Fields, Time: o.Time, Weight: o.Weight}
}

func (o *object) option(name string) *sql.Option {
	if at := slices.IndexFunc(o.create.Options, func(x *sql.Option) bool { return x.Name.Name == name }); at >= 0 {
		return o.create.Options[at]
	}
	return nil
}

// saved returns the object's latest checkpoint.
func (o *object) saved() saved {
	m := o.db.manifest.Load()
	if at := m.index(o.ID); at >= 0 {
		return m.Objects[at].Saved
	}
	return saved{}
}

// session returns a session with the settings under which the object was declared.
func (o *object) session(config engine.Config) (*engine.Session, error) {
	s := o.db.Session(config)
	return s, s.SetAll(o.Settings)
}

func find(objects []*object, name string) *object {
	if at := slices.IndexFunc(objects, func(o *object) bool { return strings.EqualFold(o.name(), name) }); at >= 0 {
		return objects[at]
	}
	return nil
}

// bodies returns those bodies of some objects that are a T.
func bodies[T any](objects []*object) (found []T) {
	for _, o := range objects {
		if b, ok := o.body.(T); ok {
			found = append(found, b)
		}
	}
	return found
}

// bodyOf returns what is behind a declaration that a session saw a moment ago.
func bodyOf[T any](d *DB, c *sql.Create) (b T, err error) {
	if o := find(d.all(), c.Name.Name); o != nil && o.create == c {
		return o.body.(T), nil
	}
	return b, fmt.Errorf("%s has just been dropped or replaced", c.Name.Name)
}
