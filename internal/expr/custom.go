package expr

import (
	"fmt"

	"github.com/riffledb/riffle/internal/batch"
)

// Custom is a scalar function that a program has added to its engine.
type Custom struct {
	Name   string
	Args   []batch.Type
	Result batch.Type
	// Run sets the n rows of out, which are not NULL to begin with, from those of the
	// arguments. Several threads may call it at once.
	Run func(out *batch.Vector, args []*batch.Vector, n int) error
}

// Bind is [Bind] for a call of f.
func (f *Custom) Bind(env Env, args []*Expr) (*Expr, error) {
	if len(args) != len(f.Args) {
		return nil, fmt.Errorf("%s takes (%s)", f.Name, join(f.Args, ", ", batch.Type.String))
	}
	s := site{env: env, name: f.Name, args: make([]*Expr, len(args)), result: f.Result}
	for i, arg := range args {
		var err error
		if s.args[i], err = Coerce(env, arg, f.Args[i]); err != nil {
			return nil, &ArgError{i, err.Error()}
		}
	}
	return s.call(whole(func(c *call) {
		if err := f.Run(c.out, c.args, c.n); err != nil {
			c.fail("%s: %w", f.Name, err)
		}
	}).withNulls().failing()), nil
}
