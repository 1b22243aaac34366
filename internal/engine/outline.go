package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// Outline is an object without its rows, or any word of where they come from.
type Outline struct {
	Name         string
	SQL          string
	Fields       []batch.Field    `json:",omitempty"` // unless it is a view
	Time, Weight string           `json:",omitempty"` // as in connect.Info
	TimeOption   string           `json:",omitempty"` // of a stream, as it was written
	Inputs       []plan.CubeInput `json:",omitempty"` // of a cube
	// Whole is the declaration of a cube with its FROM, for a query that follows its rows.
	Whole string `json:",omitempty"`
}

// OutlineOf returns the outline of an object.
func OutlineOf(o *plan.Object) Outline {
	c := &sql.Create{Kind: o.Kind, Name: o.Name}
	if o.Cube != nil {
		return cubeOutline(o)
	}
	if o.Source == nil {
		c.Columns, c.Options, c.Query = o.Columns, o.Options, o.Query
		return Outline{Name: o.Name.Name, SQL: sql.Format(c)}
	}
	options := o.Options
	if o.From != nil && o.From.Call != nil {
		options = slices.Concat(options, o.From.Call.Named)
	}
	if o.Kind != sql.StreamObject {
		c.Kind, options = sql.TableObject, nil
	}
	var timed string
	for _, option := range options {
		if slices.Contains([]string{"time", "lateness", "diff", "sampled_at", "shared"}, option.Name.Name) {
			c.Options = append(c.Options, option)
		}
		if option.Name.Name == "time" {
			timed = "time => " + sql.Format(option.Value)
		}
	}
	info := o.Source.Info()
	return Outline{Name: o.Name.Name, SQL: sql.Format(c), Fields: info.Fields, Time: info.Time, Weight: info.Weight, TimeOption: timed}
}

// Outline returns that of the stream that is declared.
func (d *Declaration) Outline() Outline {
	return OutlineOf(&plan.Object{Create: d.Create, Source: &standIn{outline: Outline{Fields: d.Fields}}})
}

// cubeOutline leaves out what the cube is made of, which may differ between sites.
func cubeOutline(o *plan.Object) Outline {
	body := *o.Query.Body.(*sql.Select)
	body.From, body.Where = &sql.Table{Name: o.Name}, nil
	options := slices.SortedFunc(slices.Values(o.Options), func(a, b *sql.Option) int { return strings.Compare(a.Name.Name, b.Name.Name) })
	outline := Outline{Name: o.Name.Name, Inputs: o.Cube.Inputs, SQL: sql.Format(&sql.Create{Kind: o.Kind, Name: o.Name, Options: options, Query: &sql.Query{Body: &body}})}
	_, columns, _ := NewSession(Config{}).CubeShape(o) // it was checked when it was declared
	for _, c := range columns {
		outline.Fields = append(outline.Fields, batch.Field{Name: c.Name, Type: c.Type})
	}
	return outline
}

// Columns returns the outline's columns as CREATE lists them.
func (o Outline) Columns() string {
	return strings.TrimPrefix(batch.RowOf(o.Fields...).String(), "ROW")
}

// standIn is the source of an outline.
type standIn struct {
	connect.Stored
	outline Outline
}

func (s *standIn) Info() connect.Info {
	return connect.Info{Name: s.outline.Name, Fields: s.outline.Fields, Time: s.outline.Time, Weight: s.outline.Weight}
}

func (o Outline) object() (*plan.Object, error) {
	c, err := parseOne[*sql.Create](cmp.Or(o.Whole, o.SQL))
	if err != nil || o.Fields == nil {
		return &plan.Object{Create: c}, err
	}
	if c.Kind == sql.CubeObject {
		return &plan.Object{Create: c, Cube: &plan.StoredCube{Inputs: o.Inputs, Growing: o.Whole != ""}}, nil
	}
	return &plan.Object{Create: c, Source: &standIn{outline: o}}, nil
}

func parseOne[S sql.Statement](text string) (statement S, err error) {
	statements, err := sql.Parse(text)
	if len(statements) == 1 {
		if statement, ok := statements[0].(S); ok {
			return statement, nil
		}
	}
	return statement, errors.Join(fmt.Errorf("this release cannot read %q", text), err)
}

// Fits reports how a site's object differs from the outline that a query was planned with.
func (o Outline) Fits(site string, theirs Outline) error {
	if !strings.EqualFold(o.Columns(), theirs.Columns()) {
		return fmt.Errorf("%s has the columns %s at site %s, which differ from %s; they must be the same at every site", o.Name, theirs.Columns(), site, o.Columns())
	}
	if bare := strings.NewReplacer("'", "", `"`, "").Replace; !strings.EqualFold(bare(o.TimeOption), bare(theirs.TimeOption)) {
		const none = "no option time"
		return fmt.Errorf("%s has %s at site %s, and %s at another; it must be the same at every site", o.Name, cmp.Or(theirs.TimeOption, none), site, cmp.Or(o.TimeOption, none))
	}
	if len(o.Inputs)+len(theirs.Inputs) > 0 && !strings.EqualFold(o.SQL, theirs.SQL) {
		return fmt.Errorf("the cube %s has other options, dimensions or aggregates at site %s; they must be the same at every site", o.Name, site)
	}
	return nil
}
