package expr

import (
	"slices"
	"strings"
	"sync"
)

// Function describes a scalar function or an operator.
type Function struct {
	Name     string
	Aliases  []string
	Usage    string
	Doc      string
	Category string
	// Syntax is set for operators and special forms, which are not called by name.
	Syntax bool
}

// function is an entry of the table. Entries of several families may share a
// name, and their overloads then compete.
type function struct {
	names, usage, doc string
	overloads         []overload
}

// def declares a function under comma-separated names, the first its own.
func def(names, usage, doc string, overloads ...overload) function {
	return function{names, usage, doc, overloads}
}

type family struct {
	category  string
	functions func() []function
}

func families() []family {
	return []family{
		{"Logic", conditionalFunctions},
		{"Comparison", comparisonFunctions},
		{"Arithmetic", arithmeticFunctions},
		{"Maths", mathFunctions},
		{"Strings", stringFunctions},
		{"Searching in strings", searchFunctions},
		{"Formatting and encoding", encodingFunctions},
		{"Regular expressions", regexpFunctions},
		{"Dates and times", dateFunctions},
		{"Parts of dates", partFunctions},
		{"Intervals", intervalFunctions},
		{"Elements and fields", accessFunctions},
		{"Arrays", arrayFunctions},
		{"Items for mining", itemFunctions},
		{"JSON", jsonFunctions},
		{"Network addresses", inetFunctions},
		{"Sketches", sketchFunctions},
		{"Other", otherFunctions},
	}
}

// Functions lists every scalar function and operator, a category at a time.
func Functions() []Function {
	var list []Function
	for _, fam := range families() {
		for _, f := range fam.functions() {
			names := strings.Split(f.names, ",")
			list = append(list, Function{
				Name: names[0], Aliases: names[1:], Usage: f.usage, Doc: f.doc, Category: fam.category,
				Syntax: !strings.HasPrefix(f.usage, names[0]+"("),
			})
		}
	}
	return list
}

// lookUp returns the overloads of a name, in the order of the table.
func lookUp(name string) []overload { return byName.get()[name] }

// byName is built on first use. A plain sync.OnceValue would be an
// initialisation cycle, since some entries call Bind.
var byName index

type index struct {
	once      sync.Once
	overloads map[string][]overload
}

func (x *index) get() map[string][]overload {
	x.once.Do(func() {
		x.overloads = make(map[string][]overload, 512)
		for _, fam := range families() {
			for _, f := range fam.functions() {
				for i := range f.overloads {
					f.overloads[i].name, _, _ = strings.Cut(f.names, ",")
				}
				for name := range strings.SplitSeq(f.names, ",") {
					x.overloads[name] = slices.Concat(x.overloads[name], f.overloads)
				}
			}
		}
	})
	return x.overloads
}
