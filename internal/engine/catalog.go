package engine

import (
	"fmt"
	"maps"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/plan"
)

// catalog is a session's declared objects and open sources.
type catalog struct {
	session *Session
	objects []*plan.Object
	sources map[string]connect.Source // by URI and options
}

func (c *catalog) Objects() []*plan.Object { return c.objects }

func (c *catalog) Open(uri string, opts connect.Options) (connect.Source, error) {
	key := fmt.Sprintf("%q %#v", uri, opts)
	if source := c.sources[key]; source != nil {
		return source, nil
	}
	source, err := c.open(uri, opts)
	if err != nil {
		return nil, err
	}
	if c.sources == nil {
		c.sources = map[string]connect.Source{}
	}
	c.sources[key] = source
	return source, nil
}

func (c *catalog) open(uri string, opts connect.Options) (connect.Source, error) {
	config := c.session.config
	if config.Open != nil {
		if source := config.Open(uri); source != nil {
			return source, nil
		}
	}
	return connect.Open(uri, opts, connect.Env{Stdin: config.Stdin, Zone: c.session.settings.zone})
}

// forgetFiles makes the next statement open its files afresh, under the settings
// that then hold. A pipe cannot be opened twice, so it stays.
func (c *catalog) forgetFiles() {
	maps.DeleteFunc(c.sources, func(_ string, s connect.Source) bool { return !s.Info().Live || s.Info().Endless })
}
