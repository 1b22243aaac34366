// Package batch holds rows as columns: types, vectors, and the few operations
// that work alike on every type (copy, compare, hash, look up, encode).
package batch

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is the family of a SQL type. The numbers are part of the stored format.
type Kind uint8

// The kinds, each with how a Vector holds it.
const (
	Null      Kind = iota // Ints; the type of a bare NULL, so every row is NULL
	Bool                  // Ints, 0 or 1
	Int                   // Ints
	Decimal               // Ints, the value times 10^Scale
	Timestamp             // Ints, microseconds since the Unix epoch
	Date                  // Ints, days since the Unix epoch
	Time                  // Ints, microseconds since midnight
	Float                 // Floats
	Text                  // Spans of Data, UTF-8
	Bytes                 // Spans of Data
	JSON                  // Spans of Data, valid JSON text
	Inet                  // Spans of Data: 4 or 6, the address's bytes, the prefix length
	Array                 // Spans of Elem
	Row                   // Fields
	Interval              // Fields; see Period
)

// Layout says which members of a Vector hold its values.
type Layout uint8

// The layouts.
const (
	InInts Layout = iota
	InFloats
	InData
	InElem
	InFields
)

// Layout returns how vectors of this kind are held.
func (k Kind) Layout() Layout {
	switch {
	case k < Float:
		return InInts
	case k == Float:
		return InFloats
	case k < Array:
		return InData
	case k == Array:
		return InElem
	}
	return InFields
}

// Numeric reports whether the kind is BIGINT, DECIMAL or DOUBLE.
func (k Kind) Numeric() bool { return k == Int || k == Decimal || k == Float }

// String returns the kind's name in SQL.
func (k Kind) String() string {
	return [...]string{"NULL", "BOOLEAN", "BIGINT", "DECIMAL", "TIMESTAMP", "DATE", "TIME", "DOUBLE",
		"TEXT", "BYTEA", "JSON", "INET", "ARRAY", "ROW", "INTERVAL"}[k]
}

// Type is a SQL type. It is immutable; compare with Equal.
type Type struct {
	Kind   Kind
	Scale  uint8   // of a Decimal: the digits after the point
	Elem   *Type   // of an Array
	Fields []Field // of a Row
}

// Field is a named column, or a named part of a Row.
type Field struct {
	Name string
	Type Type
}

// MaxDigits is the precision of every DECIMAL.
const MaxDigits = 18

// Type returns the type of a kind that takes no parameter.
func (k Kind) Type() Type { return Type{Kind: k} }

// DecimalOf returns DECIMAL(18,scale).
func DecimalOf(scale int) Type { return Type{Kind: Decimal, Scale: uint8(scale)} }

// ArrayOf returns the type of arrays of elem.
func ArrayOf(elem Type) Type { return Type{Kind: Array, Elem: &elem} }

// RowOf returns the type of rows with these fields.
func RowOf(fields ...Field) Type { return Type{Kind: Row, Fields: fields} }

// Equal reports whether two types are the same, field names included.
func (t Type) Equal(u Type) bool {
	if t.Kind != u.Kind || t.Scale != u.Scale || t.Kind == Array && !t.Elem.Equal(*u.Elem) {
		return false
	}
	return slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// String returns the type as SQL spells it.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", MaxDigits, t.Scale)
	case Array:
		return t.Elem.String() + "[]"
	case Row:
		parts := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			parts[i] = f.Name + " " + f.Type.String()
		}
		return "ROW(" + strings.Join(parts, ", ") + ")"
	}
	return t.Kind.String()
}

// Types returns the type of each field.
func Types(fields []Field) []Type {
	types := make([]Type, len(fields))
	for i, f := range fields {
		types[i] = f.Type
	}
	return types
}

// Pow10 returns 10^n for n from 0 to 18.
func Pow10(n int) int64 {
	return [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}[n]
}

// Lengths of time, in microseconds.
const (
	Second int64 = 1e6
	Minute       = 60 * Second
	Hour         = 60 * Minute
	Day          = 24 * Hour
)

// Period is the value of an INTERVAL. A Vector holds it as three BIGINT
// fields: Length, Months and Days. Only the first is compared and hashed, and
// all three add field by field.
type Period struct{ Months, Days, Micros int64 }

// Length returns the period in microseconds, taking a month as 30 days.
func (p Period) Length() int64 { return (p.Months*30+p.Days)*Day + p.Micros }
