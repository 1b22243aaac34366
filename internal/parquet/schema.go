package parquet

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// node is a column or a part of one: a list, whose one child is its element, a struct, or a leaf.
type node struct {
	name     string
	typ      batch.Type
	children []*node
	// defined is the definition level from which the node is not NULL. A list's elements
	// have a higher one, and the repetition level repeated, which a leaf has of its nearest list.
	defined, repeated int32
	list              bool

	leaf    int // its place among the leaves
	element *meta.SchemaElement
	stored  batch.Kind // what its values decode to, before they are converted to typ
	meaning meaning
	unit    time.Duration // of a time
	local   bool          // it is a timestamp with no zone
	scale   int
}

// meaning is how stored values are to be taken, where the kind does not say.
type meaning uint8

const (
	ordinary meaning = iota
	unsigned
	decimal
	uuid
	half
	interval
)

// typeKey, followed by a leaf's place, is where the footer names a type that is stored as text.
const typeKey = "riffle.type."

func fieldsOf(nodes []*node) []batch.Field {
	fields := make([]batch.Field, len(nodes))
	for i, n := range nodes {
		fields[i] = batch.Field{Name: n.name, Type: n.typ}
	}
	return fields
}

func (f *File) readSchema() error {
	elements := []meta.SchemaElement(f.footer.Schema)
	leaves := 0
	for _, e := range elements[1:] {
		leaves += oneIf(e.NumChildren.V == 0)
	}
	for _, g := range f.footer.RowGroups {
		if len(g.Columns) != leaves || g.NumRows < 0 {
			return damaged("a row group does not match the schema")
		}
	}
	rest := elements[1:]
	for range elements[0].NumChildren.V {
		f.columns = append(f.columns, f.readNode(&rest, 0, 0, 0))
	}
	nameApart(f.columns)
	return nil
}

func nameApart(nodes []*node) {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.name
	}
	for i, name := range format.DistinctNames(names) {
		nodes[i].name = name
	}
}

// readNode takes an element and all below it from the front of rest.
func (f *File) readNode(rest *[]meta.SchemaElement, defined, repeated int32, depth int) *node {
	e := &(*rest)[0]
	if *rest = (*rest)[1:]; depth > format.MaxNesting || defined >= maxLevel {
		panic("the schema is nested too deeply")
	}
	n := &node{name: e.Name, element: e, defined: defined, repeated: repeated}
	n.defined += int32(oneIf(e.RepetitionType.V != meta.Required))
	n.repeated += int32(oneIf(e.RepetitionType.V == meta.Repeated))
	for range e.NumChildren.V {
		n.children = append(n.children, f.readNode(rest, n.defined, n.repeated, depth+1))
	}
	if n.children == nil {
		n.leaf, f.leaves = f.leaves, f.leaves+1
		f.typeLeaf(n)
	} else {
		typeGroup(n)
	}
	if e.RepetitionType.V != meta.Repeated {
		return n
	}
	return &node{name: e.Name, typ: batch.ArrayOf(n.typ), children: []*node{n}, defined: defined, repeated: n.repeated, list: true}
}

// typeGroup makes a struct of a group, or takes away the wrappings of a list or a map.
func typeGroup(n *node) {
	nameApart(n.children)
	n.typ = batch.RowOf(fieldsOf(n.children)...)
	inner := n.children[0]
	if len(n.children) > 1 || !inner.list || inner.element != nil {
		return
	}
	entry := inner.children[0]
	switch logicalType(n.element).(type) {
	case *meta.ListType:
		// Older writers repeat the element itself.
		if len(entry.children) == 1 && !entry.list && entry.name != "array" && entry.name != n.name+"_tuple" {
			entry = entry.children[0]
		}
		n.typ = batch.ArrayOf(entry.typ)
	case *meta.MapType:
		if n.typ = inner.typ; len(entry.children) == 2 && entry.children[0].typ.Kind == batch.Text {
			n.typ = batch.JSON.Type()
		}
	default:
		return
	}
	n.list, n.repeated, n.children = true, inner.repeated, []*node{entry}
}

// logicalType returns an element's annotation, in the newer of its two forms.
func logicalType(e *meta.SchemaElement) meta.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	unit := meta.TimeUnit{Value: &meta.MicroSeconds{}}
	if c := e.ConvertedType.V; c == deprecated.TimeMillis || c == deprecated.TimestampMillis {
		unit.Value = &meta.MilliSeconds{}
	}
	switch e.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum:
		return &meta.StringType{}
	case deprecated.Map, deprecated.MapKeyValue:
		return &meta.MapType{}
	case deprecated.List:
		return &meta.ListType{}
	case deprecated.Decimal:
		return &meta.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V}
	case deprecated.Date:
		return &meta.DateType{}
	case deprecated.TimeMillis, deprecated.TimeMicros:
		return &meta.TimeType{Unit: unit}
	case deprecated.TimestampMillis, deprecated.TimestampMicros:
		return &meta.TimestampType{IsAdjustedToUTC: true, Unit: unit}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &meta.IntType{}
	case deprecated.Json:
		return &meta.JsonType{}
	}
	return nil
}

func (f *File) typeLeaf(n *node) {
	e := n.element
	physical := e.Type.V
	n.stored = [...]batch.Kind{batch.Bool, batch.Int, batch.Int, batch.Timestamp, batch.Float, batch.Float, batch.Bytes, batch.Bytes}[physical]
	whole, bytes, length := n.stored == batch.Int, n.stored == batch.Bytes, int32(0)
	if physical == meta.FixedLenByteArray {
		length = e.TypeLength.V
	}
	mean := func(suits bool, kind batch.Kind, m meaning) {
		if suits {
			n.stored, n.meaning = kind, m
		}
	}
	precision := 0
	switch t := logicalType(e).(type) {
	case *meta.StringType, *meta.EnumType:
		mean(bytes, batch.Text, ordinary)
	case *meta.JsonType:
		mean(bytes, batch.JSON, ordinary)
	case *meta.UUIDType:
		mean(length == 16, batch.Text, uuid)
	case *meta.Float16Type:
		mean(length == 2, batch.Float, half)
	case *meta.DateType:
		mean(whole, batch.Date, ordinary)
	case *meta.TimeType:
		mean(whole, batch.Time, ordinary)
		n.unit = t.Unit.Value.Duration()
	case *meta.TimestampType:
		mean(whole, batch.Timestamp, ordinary)
		n.unit, n.local = t.Unit.Value.Duration(), !t.IsAdjustedToUTC
	case *meta.IntType:
		mean(whole && !t.IsSigned, batch.Int, unsigned)
	case *meta.DecimalType:
		mean((whole || bytes) && t.Scale >= 0 && t.Scale < 1000, batch.Decimal, decimal)
		n.scale, precision = int(t.Scale), int(t.Precision)
	default:
		mean(length == 12 && e.ConvertedType.V == deprecated.Interval, batch.Interval, interval)
	}
	switch n.typ = n.stored.Type(); {
	case n.meaning == decimal && n.scale <= batch.MaxDigits && (precision <= batch.MaxDigits || f.fits(n, n.scale <= 6)):
		n.typ = batch.DecimalOf(n.scale)
	case n.meaning == decimal && n.scale > 0:
		n.stored, n.typ = batch.Text, batch.Float.Type()
	case n.meaning == decimal, n.meaning == unsigned && physical == meta.Int64 && !f.fits(n, true):
		n.stored, n.typ = batch.Text, batch.Text.Type()
	case n.stored == batch.JSON: // converting it checks it
		n.stored = batch.Text
	case n.stored == batch.Text:
		for _, kind := range []batch.Kind{batch.Inet, batch.Interval} {
			if slices.Contains(f.footer.KeyValueMetadata, meta.KeyValue{Key: typeKey + strconv.Itoa(n.leaf), Value: kind.String()}) {
				n.typ = kind.Type()
			}
		}
	}
}

// fits reports whether the statistics show that all of a leaf's values decode as it stands.
// Where there are none, the answer is untold.
func (f *File) fits(n *node, untold bool) bool {
	for group := range f.Groups() {
		chunk := f.chunk(group, n)
		if _, err := f.extremes(group, n); err != nil && chunk.Statistics.NullCount != chunk.NumValues && (err != errNoStatistics || !untold) { //nolint:errorlint // the very value
			return false
		}
	}
	return true
}

// wider returns a type that holds the values of both.
func wider(a, b batch.Type) batch.Type {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Equal(b), a.Kind == batch.Null:
		return b
	case a.Kind.Numeric() && b.Kind == batch.Decimal:
		return batch.DecimalOf(int(max(a.Scale, b.Scale)))
	case a.Kind.Numeric() && b.Kind == batch.Float:
		return b
	case a.Kind == batch.Timestamp && b.Kind == batch.Date:
		return a
	case a.Kind == batch.Array && b.Kind == batch.Array:
		return batch.ArrayOf(wider(*a.Elem, *b.Elem))
	case a.Kind == batch.Row && b.Kind == batch.Row:
		return batch.RowOf(Merge(a.Fields, b.Fields)...)
	}
	return batch.Text.Type()
}

// Merge returns fields that hold the values of both, matched by name.
func Merge(a, b []batch.Field) []batch.Field {
	merged := slices.Clone(a)
	for _, f := range b {
		if at := format.IndexField(a, f.Name); at >= 0 && format.IndexField(b, a[at].Name) == format.IndexField(b, f.Name) {
			merged[at].Type = wider(a[at].Type, f.Type)
		} else {
			merged = append(merged, f)
		}
	}
	return merged
}

// leaves returns those at or below n, in the order of their places.
func (n *node) leaves() (leaves []*node) {
	if n.children == nil {
		return []*node{n}
	}
	for _, child := range n.children {
		leaves = append(leaves, child.leaves()...)
	}
	return leaves
}

// blame names the column in an error.
func (n *node) blame(err *error) {
	if *err != nil {
		*err = fmt.Errorf("column %s: %w", n.name, *err)
	}
}
