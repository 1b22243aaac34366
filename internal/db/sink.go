package db

import (
	"context"
	"errors"

	"github.com/riffledb/riffle/internal/plan"
)

// sink delivers a view's output. Its checkpoint's Position is the last record delivered.
type sink struct {
	*object
	inert
}

func newSink(o *object) *sink { return &sink{object: o} }

// begin returns the checkpoint that a new sink starts from. The caller holds declaring.
func (*sink) begin(context.Context) (saved, error) {
	return saved{}, errors.New("a data folder cannot hold a sink")
}

// SinkStatus is a row of riffle_sinks.
type SinkStatus struct {
	Name, View string
	Error      string
}

func (s *sink) status() SinkStatus { return SinkStatus{Name: s.name(), View: s.create.From.Name.Name} }

func (d *DB) sinksTable() *plan.Object {
	return systemTable("riffle_sinks", func() []SinkStatus { return d.Status().Sinks },
		column("name", func(s SinkStatus) string { return s.Name }),
		column("view", func(s SinkStatus) string { return s.View }),
		column("error", func(s SinkStatus) string { return s.Error }))
}
