package agg

import "slices"

// Functions returns every aggregate function.
func Functions() []*Function {
	return []*Function{
		count(), sum(), avg(), minimum(), maximum(),
		frequentItemsets(),
	}
}

// Lookup returns the function with this lower-case name or alias, or nil.
func Lookup(name string) *Function {
	for _, f := range Functions() {
		if f.Name == name || slices.Contains(f.Aliases, name) {
			return f
		}
	}
	return nil
}
