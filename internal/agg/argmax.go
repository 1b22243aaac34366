package agg

import "github.com/riffledb/riffle/internal/batch"

func argMin() *Function {
	return argExtreme("arg_min", "The x of the row with the least key.", false, "min_by", "argmin")
}

func argMax() *Function {
	return argExtreme("arg_max", "The x of the row with the greatest key.", true, "max_by", "argmax")
}

func argExtreme(name, doc string, greatest bool, aliases ...string) *Function {
	return &Function{
		Name: name, Aliases: aliases, Usage: name + "(x, key)", Doc: doc, Args: 2,
		Bind: func(c Call) (*Aggregate, error) {
			a := choosing(choice{types: c.Args, required: 2, keys: []int{1}, orders: []batch.Order{{Desc: greatest}}})
			a.Ordered = true
			return a, nil
		},
		Examples: func() []Call {
			return []Call{callOn(batch.Text, batch.Int), callOn(batch.Int, batch.Float), callOn(batch.Int, batch.Text)}
		},
	}
}
