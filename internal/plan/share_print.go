package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// printer writes the fingerprints of one node: texts that are equal only if what
// they describe is. It goes through every field of an operation by reflection, so a
// new one needs no code here. What it cannot see into, such as a function, is equal
// to nothing else.
//
// Checkpoints name state by fingerprints, so one holds no address and no field's name.
// A field counts by its position, and not at all if it is zero or tagged print:"-":
// add a field at the end of its struct, and stored state stays valid.
type printer struct {
	*sharer
	node    *Node
	in      []view
	own     []Col     // the columns met that no input gives
	windows []*Window // those met
	out     []byte
}

// printer returns a printer for a node, whose inputs are merged first.
func (s *sharer) printer(n *Node) *printer {
	p := &printer{sharer: s, node: n}
	for _, in := range n.In {
		p.in = append(p.in, s.view(in))
	}
	return p
}

// input returns the value of a column of the first input, or -1.
func (p *printer) input(c Col) value {
	if at := p.node.In[0].Position(c); at >= 0 {
		return p.in[0].values[at]
	}
	return -1
}

// operation returns the node's fingerprint, but for its domain and for the
// columns that its step can add.
func (p *printer) operation() string {
	n := p.node
	parts := []any{n.Flow.Mode, n.Flow.Once, n.Flow.Live, p.phases[n]}
	for _, in := range p.in {
		parts = append(parts, in.rows.Name)
	}
	switch op := n.Op.(type) {
	case *Scan:
		bare := *op
		bare.Source, bare.Cols, bare.Fields = nil, nil, nil
		return p.print(append(parts, bare, p.sourceName(op.Source), p.plan.Settings))
	case *Values:
		parts = append(parts, p.plan.Settings)
	case *Filter:
		return p.print(append(parts, op))
	case *Stamp:
		bare := *op
		if w := op.Window; w != nil && op.Clock != FileClock && (w.Gap > 0 || !w.Shape.Gappy(w.Domain.Origin())) {
			bare.Window = nil // it has no say in the rows or in the clock
		}
		return p.print(append(parts, bare))
	case *Aggregate:
		if bare := *op; !op.Expands() {
			bare.Calls = nil
			return p.print(append(parts, bare))
		}
	}
	for _, in := range p.in {
		parts = append(parts, p.namesOf(in.values))
	}
	return p.print(append(parts, n.Op, n.Cols))
}

// sourceName is the same for sources with the same rows. Each use of range makes a series of its own.
func (p *printer) sourceName(source connect.Source) string {
	if series, ok := source.(*connect.Series); ok {
		return fmt.Sprint(*series)
	}
	return p.source(source)
}

// output tells the node's i'th column from the others of its step.
func (p *printer) output(i int) string {
	if g, ok := p.node.Op.(*Aggregate); ok && !g.Expands() && i >= len(g.Keys) {
		p.own = nil
		return p.print(g.Calls[i-len(g.Keys)])
	}
	return fmt.Sprint(i)
}

func (p *printer) print(x any) string {
	p.out = p.out[:0]
	p.write(reflect.ValueOf(x), 0)
	return string(p.out)
}

func (p *printer) printf(format string, args ...any) { p.out = fmt.Appendf(p.out, format, args...) }

func (p *printer) unlikeAny() { p.printf("%s", p.local(new(int))) }

// maxDepth stops a walk round a cycle of pointers.
const maxDepth = 40

func (p *printer) write(v reflect.Value, depth int) {
	kind := v.Kind()
	switch {
	case !v.IsValid() || v.IsZero() && (kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Func):
		p.printf("nil ")
	case depth > maxDepth:
		p.unlikeAny()
	case v.Type() == reflect.TypeFor[picked](), kind == reflect.Pointer && v.Type().Implements(reflect.TypeFor[sql.Node]()):
		// The one repeats the node's columns, and the other is where to point in messages.
	case kind == reflect.Pointer:
		p.pointer(v, depth+1)
	case kind == reflect.Interface:
		if !v.Type().Implements(reflect.TypeFor[sql.Node]()) {
			p.printf("%s:", v.Elem().Type())
			p.write(v.Elem(), depth+1)
		}
	case kind == reflect.Struct:
		p.fields(v, depth)
	case kind == reflect.Slice || kind == reflect.Array:
		p.each(v.Len(), v.Index, depth)
	case kind == reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		p.each(len(keys), func(i int) reflect.Value { return keys[i] }, depth)
		p.each(len(keys), func(i int) reflect.Value { return v.MapIndex(keys[i]) }, depth)
	case kind == reflect.String:
		p.printf("%q ", v.String())
	case kind == reflect.Bool:
		p.printf("%t ", v.Bool())
	case v.CanInt():
		p.printf("%d ", v.Int())
	case v.CanUint():
		p.printf("%d ", v.Uint())
	case v.CanFloat():
		p.printf("%x ", v.Float())
	default:
		p.unlikeAny()
	}
}

func (p *printer) fields(v reflect.Value, depth int) {
	p.printf("{")
	for i := range v.NumField() {
		field := v.Field(i)
		empty := field.IsZero() || (field.Kind() == reflect.Slice || field.Kind() == reflect.Map) && field.Len() == 0
		if !empty && v.Type().Field(i).Tag.Get("print") != "-" {
			p.printf("%d=", i)
			p.write(field, depth+1)
		}
	}
	p.printf("}")
}

func (p *printer) each(n int, part func(int) reflect.Value, depth int) {
	p.printf("(")
	for i := range n {
		p.write(part(i), depth+1)
	}
	p.printf(")")
}

func (p *printer) pointer(v reflect.Value, depth int) {
	// Made anew, a pointer can be used though it is in a field that is not exported.
	switch x := reflect.NewAt(v.Type().Elem(), v.UnsafePointer()).Interface().(type) {
	case *expr.Expr:
		p.expr(x)
	case connect.Source:
		p.printf("%q ", p.sourceName(x))
	case *Node:
		p.printf("%s", p.local(x))
	case *time.Location:
		p.printf("%q ", x)
	case *agg.Function:
		p.printf("%q ", x.Name)
	case *Summary:
		bare := *x
		if bare.Text = ""; x.function != nil {
			bare.Aggregate = nil // it follows from the function and the call
		}
		p.write(reflect.ValueOf(bare), depth)
	case *Window:
		bare := *x
		bare.Text, bare.Source, bare.bounds, bare.perExprs = "", "", [2]*expr.Expr{}, nil
		p.windows = append(p.windows, x)
		p.write(reflect.ValueOf(bare), depth)
	case *Domain:
		bare := *x
		bare.Windows, bare.nested = nil, false
		p.write(reflect.ValueOf(bare), depth)
	default:
		p.write(v.Elem(), depth)
	}
}

// expr also points the variables of a merged window or domain to those that stand for them.
func (p *printer) expr(e *expr.Expr) {
	p.printf("[%d %q ", e.Op, e.Type)
	switch e.Op {
	case expr.OpColumn:
		p.column(e)
	case expr.OpConst:
		p.write(reflect.ValueOf(&e.Value).Elem(), 0)
	case expr.OpVar:
		if merged := p.vars[e.Var]; merged != nil {
			e.Var = merged
		}
		if name, known := p.varNames[e.Var]; known {
			p.printf("%s", name)
		} else {
			p.printf("%s", p.local(e.Var))
		}
	default:
		p.printf("%q %d", e.Name, e.ID)
		for _, arg := range e.Args {
			p.expr(arg)
		}
	}
	p.printf("]")
}

func (p *printer) column(c Col) {
	for side, in := range p.node.In {
		if at := in.Position(c); at >= 0 {
			p.printf("%d.%s", side, p.names[p.in[side].values[at]])
			return
		}
	}
	if !slices.Contains(p.own, c) {
		p.own = append(p.own, c)
	}
	p.printf("own %d", slices.Index(p.own, c))
}
