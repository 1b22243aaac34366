package expr

import (
	"fmt"

	"github.com/riffledb/riffle/internal/batch"
)

// The arguments of these entries are the items already, as Items spells them.
func itemFunctions() []function {
	list := on("STRING... -> TEXT[]", whole(listItems).withNulls())
	return []function{
		def("items", "items(a, b, ...)", "An item name=value for each column that is not NULL; also items(* EXCLUDE c) and items(name => x).", list),
		def("one_hot_items", "one_hot_items(a, b, ...)", "The names of the columns that are true or not zero; also one_hot_items(* EXCLUDE c).", list),
	}
}

// Items returns a call of items or one_hot_items on columns with these names. A
// column with none is named by its text.
func Items(env Env, function string, names []string, columns []*Expr) (*Expr, error) {
	items := make([]*Expr, len(columns))
	for i, column := range columns {
		var err error
		if items[i], err = item(env, function, names[i], column); err != nil {
			return nil, fmt.Errorf("%s cannot make an item of %s: %w", function, column, err)
		}
	}
	return Bind(env, function, items...)
}

// item returns the text of a column's item, which is NULL where there is none.
func item(env Env, function, name string, column *Expr) (*Expr, error) {
	text := batch.Text.Type()
	if name == "" {
		name = column.String()
	}
	if function == "items" {
		value, err := Cast(env, column, text, false)
		if err != nil {
			return nil, err
		}
		return Bind(env, "||", Const(text, name+"="), value)
	}
	present, err := Cast(env, column, batch.Bool.Type(), false)
	if err != nil {
		return nil, err
	}
	return Bind(env, "case", present, Const(text, name), Const(text, nil))
}

func listItems(c *call) {
	elem := c.out.Elem
	for c.next() {
		first := len(elem.Spans)
		for k := range c.args {
			if !c.isNull(k) {
				elem.Spans = append(elem.Spans, batch.SpanOf(len(elem.Data), c.span(k).Len()))
				elem.Data = append(elem.Data, c.text(k)...)
			}
		}
		c.out.Spans[c.i] = batch.SpanOf(first, len(elem.Spans)-first)
	}
}
