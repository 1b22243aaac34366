package httpapi

import (
	"context"
	"net/http"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/relay"
	"github.com/riffledb/riffle/internal/sql"
)

// Catalog is all that SQL can name.
type Catalog struct {
	Objects   []Object   `json:"objects"`
	Functions []Function `json:"functions"`
	Keywords  []string   `json:"keywords"`
}

// Object is a declared object or a system table. Its SQL has no secrets.
type Object struct {
	Name       string         `json:"name"`
	Kind       sql.ObjectKind `json:"kind"`
	System     bool           `json:"system"`
	Definition string         `json:"definition"`
	Columns    []relay.Column `json:"columns"`
	Query      string         `json:"query,omitempty"`
	// These are the keys and the aggregates of a cube.
	Dimensions []string `json:"dimensions,omitempty"`
	Measures   []string `json:"measures,omitempty"`
}

// Function is a row of SHOW FUNCTIONS.
type Function struct {
	Name        string `json:"name"`
	Usage       string `json:"usage"`
	Description string `json:"description"`
}

// CatalogOf returns a session's catalog.
func CatalogOf(ctx context.Context, s *engine.Session) (*Catalog, error) {
	c := &Catalog{Objects: []Object{}, Keywords: sql.Keywords()}
	for _, d := range s.Objects() {
		o := Object{Name: d.Name.Name, Kind: d.Kind, System: d.System, Definition: d.Definition, Columns: relay.Columns(d.Fields)}
		if d.Query != nil {
			o.describeQuery(connect.MaskSQL(d.Query))
		}
		c.Objects = append(c.Objects, o)
	}
	return c, eachRow(ctx, s, "SHOW FUNCTIONS", func(_ []batch.Field, row []any) {
		text := func(i int) string { s, _ := row[i].(string); return s }
		c.Functions = append(c.Functions, Function{text(0), text(2), text(3)})
	})
}

func (o *Object) describeQuery(q *sql.Query) {
	o.Query = sql.Format(q)
	body, ok := q.Body.(*sql.Select)
	if !ok || o.Kind != sql.CubeObject {
		return
	}
	for _, item := range body.Items {
		if call, ok := item.Expr.(*sql.Call); ok && agg.Lookup(call.Name) != nil {
			o.Measures = append(o.Measures, sql.Format(call))
		} else {
			o.Dimensions = append(o.Dimensions, sql.Format(item.Expr))
		}
	}
}

func (s *Server) catalog(x *exchange) error {
	c, err := CatalogOf(x.Context(), s.DB.Session(engine.Config{}))
	if err != nil {
		return err
	}
	return x.answer(c)
}

// Catalog returns the server's catalog.
func (c *Client) Catalog(ctx context.Context) (*Catalog, error) {
	var catalog Catalog
	return &catalog, c.fetch(ctx, http.MethodGet, "v1/catalog", &catalog)
}

// eachRow visits the rows of a small result, whose values are as batch.Vector.Value gives them.
func eachRow(ctx context.Context, s *engine.Session, query string, visit func([]batch.Field, []any)) error {
	return s.Run(ctx, query, func(r engine.Result) (engine.Sink, error) {
		return visitor{visit: func(b *batch.Batch) error {
			for i := range b.Len {
				row := make([]any, len(b.Cols))
				for c, v := range b.Cols {
					row[c] = v.Value(i)
				}
				visit(r.Fields, row)
			}
			return nil
		}}, nil
	})
}

type visitor struct {
	op.Discard
	visit func(*batch.Batch) error
}

func (v visitor) Lane() op.Lane { return op.Serial(v.visit) }

func (visitor) Flush() error { return nil }
