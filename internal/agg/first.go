package agg

import "github.com/riffledb/riffle/internal/batch"

func first() *Function { return positional("first", "The first value, even if it is NULL.", choice{}) }

func last() *Function {
	return positional("last", "The last value, even if it is NULL.", choice{later: true})
}

func anyValue() *Function {
	return positional("any_value", "The first value that is not NULL.", choice{required: 1})
}

func positional(name, doc string, rule choice) *Function {
	return &Function{
		Name: name, Usage: name + "(x)", Doc: doc, Args: 1,
		Bind: func(c Call) (*Aggregate, error) {
			a := choosing(choice{types: c.Args, required: rule.required, later: rule.later})
			a.Ordered = true
			return a, nil
		},
		Examples: examplesOn(batch.Int, batch.Text),
	}
}
