package engine

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// CubeOutline is what an Outline has of a cube besides its declaration.
type CubeOutline struct {
	Inputs  []plan.CubeInput
	Zone    string
	Growing bool
	Shape   string // see plan.StoredCube.Shape
}

func cubeOutline(o *plan.Object) Outline {
	zone := o.Cube.Tilt.Grain().Zone
	return Outline{Name: o.Name.Name, SQL: Definition(o.Create), Cube: &CubeOutline{Inputs: o.Cube.Inputs, Zone: zone.String(),
		Growing: o.Cube.Growing, Shape: o.Cube.Shape(o, plan.Settings{Env: expr.Env{Zone: zone}})}}
}

// object returns a stand-in for the cube, which has no rows.
func (c *CubeOutline) object(create *sql.Create) (*plan.Object, error) {
	s, o := NewSession(Config{}), &plan.Object{Create: create, Cube: &plan.StoredCube{Inputs: c.Inputs, Growing: c.Growing}}
	err := s.Set("time_zone", c.Zone)
	if err == nil {
		o.Cube.Tilt, _, err = s.CubeShape(o)
	}
	o.Cube.Frames = func() (*cube.Frames, error) { return cube.Empty(o.Cube.Tilt), nil }
	return o, err
}

// fitsCube is Fits where either may be a cube.
func (o Outline) fitsCube(site string, theirs Outline) error {
	none := &CubeOutline{Shape: "no cube"}
	if ours, its := cmp.Or(o.Cube, none).Shape, cmp.Or(theirs.Cube, none).Shape; ours != its {
		return fmt.Errorf("%s is [%s] at site %s, which differs from [%s]; a shared cube must be the same at every site", o.Name, its, site, ours)
	}
	return nil
}

// tallies returns plan.Sites.Tally for one query. The sites are asked once.
func tallies(x Exchange) func(name string) (cube.Tally, error) {
	var known *cube.Tally
	return func(name string) (cube.Tally, error) {
		sites, ok := x.(interface {
			Tally(name string) (cube.Tally, error)
		})
		if !ok {
			return cube.Tally{}, errors.New("the other sites cannot be asked about a cube from here")
		}
		if known == nil {
			tally, err := sites.Tally(name)
			if err != nil {
				return tally, err
			}
			known = &tally
		}
		return *known, nil
	}
}

// agreed returns a plan.Sites.Tally that gives what the sites have told already.
func agreed(tally *cube.Tally) func(string) (cube.Tally, error) {
	if tally == nil {
		return nil
	}
	return func(string) (cube.Tally, error) { return *tally, nil }
}
