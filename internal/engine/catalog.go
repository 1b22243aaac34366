package engine

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// catalog is a session's declared objects and open sources.
type catalog struct {
	session *Session
	// objects is never changed in place, nor are its members, so a query that has
	// yet to run sees them as they were at its place in the script.
	objects []*plan.Object
	tables  map[*sql.Create]*Table // the rows of those that have them, unless a Host does
	cubes   []builtCube            // likewise
	sources []*opened
	// beforeStdin, unless nil, is called before the wait for standard input's first record.
	beforeStdin func() error
	ctx         context.Context // of the script that is running, if any
	pinned      connect.Options // see OpenUpstream
}

// opened is a source and how it was opened.
type opened struct {
	connect.Source
	uri     string
	options connect.Options
	spent   bool // it is a pipe, and has been read
}

func isPipe(s connect.Source) bool { return s.Info().Live && !s.Info().Endless }

// catalogAt is the catalog with the objects of one moment.
type catalogAt struct {
	*catalog
	objects []*plan.Object
}

func (s catalogAt) Objects() []*plan.Object {
	objects := slices.DeleteFunc(slices.Clone(s.objects), func(o *plan.Object) bool { return o.Kind == sql.SinkObject })
	if find(objects, adaptationsTable) == nil {
		objects = append(objects, s.session.config.Budget.Table())
	}
	return objects
}

// reload takes the objects from the host, if there is one.
func (c *catalog) reload() {
	if host := c.session.config.Host; host != nil {
		c.objects = host.Objects(c.ctx)
	}
}

func named(name string) func(*plan.Object) bool {
	return func(o *plan.Object) bool { return strings.EqualFold(o.Name.Name, name) }
}

// find returns the object of a name, or nil.
func find(objects []*plan.Object, name string) *plan.Object {
	if at := slices.IndexFunc(objects, named(name)); at >= 0 {
		return objects[at]
	}
	return nil
}

// with returns the objects with o among them, in place of any of its name.
func with(objects []*plan.Object, o *plan.Object) []*plan.Object {
	objects = slices.Clone(objects)
	if at := slices.IndexFunc(objects, named(o.Name.Name)); at >= 0 {
		objects[at] = o
		return objects
	}
	return append(objects, o)
}

func (c *catalog) Open(uri string, opts connect.Options) (connect.Source, error) {
	for _, o := range c.sources {
		switch {
		case o.uri != uri:
		case reflect.DeepEqual(o.options, opts):
			return o.Source, nil
		case isPipe(o):
			return nil, fmt.Errorf("%s can be read only once, and is open already with other options; "+
				"give the options once, in CREATE STREAM name FROM read(...), and read that stream", uri)
		}
	}
	source, err := c.open(uri, opts)
	if err == nil {
		c.sources = append(c.sources, &opened{Source: source, uri: uri, options: opts})
	}
	return source, err
}

func (c *catalog) open(uri string, opts connect.Options) (connect.Source, error) {
	if uri == "stdin" && c.beforeStdin != nil {
		if err := c.beforeStdin(); err != nil {
			return nil, err
		}
	}
	config := c.session.config
	if config.Open != nil {
		if source := config.Open(uri); source != nil {
			return source, nil
		}
	}
	return c.connect(uri, opts)
}

// opening returns how a source was opened, or nil for stored rows.
func (c *catalog) opening(s connect.Source) *opened {
	if at := slices.IndexFunc(c.sources, func(o *opened) bool { return o.Source == s }); at >= 0 {
		return c.sources[at]
	}
	return nil
}

// guessed reports whether the types of a scan's columns are a guess that a later row may change.
func (c *catalog) guessed(s *plan.Scan) bool {
	o := c.opening(s.Source)
	if o == nil || o.options["columns"] != nil || strings.HasPrefix(o.uri, "gen://") {
		return false
	}
	if _, inferred := s.Source.(connect.Inferred); !inferred {
		return false
	}
	if format, given := o.options["format"]; given {
		return format != "baskets"
	}
	return !strings.HasSuffix(strings.TrimSuffix(strings.TrimSuffix(o.uri, ".gz"), ".zst"), ".dat")
}

// storedBytes returns the memory that the objects' rows take.
func (c *catalog) storedBytes() (bytes int) {
	for _, o := range c.objects {
		if rows, ok := o.Source.(*connect.Stored); ok {
			for _, b := range rows.Batches {
				bytes += b.Bytes()
			}
		}
	}
	return bytes
}

// forgetFiles makes the next statement open its files afresh, under the settings
// that then hold. A pipe cannot be opened twice, so it stays.
func (c *catalog) forgetFiles() {
	for _, o := range c.sources {
		hangUp(o.Source)
	}
	c.sources = slices.DeleteFunc(c.sources, func(o *opened) bool { return !isPipe(o) })
}
