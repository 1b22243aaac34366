package sql

// Walk calls visit on e and, if that returns true, walks each expression
// directly inside e, including a call's options, sort keys, filter and OVER
// clause. It does not enter the query of a Subquery. A nil e is skipped.
func Walk(e Expr, visit func(Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	switch e := e.(type) {
	case *Star:
		for _, item := range e.Replace {
			Walk(item.Expr, visit)
		}
	case *Op:
		walkAll(visit, e.Args...)
	case *Call:
		walkCall(e, visit)
	case *Cast:
		Walk(e.Expr, visit)
	case *Case:
		Walk(e.Operand, visit)
		for _, w := range e.Whens {
			walkAll(visit, w.Cond, w.Then)
		}
		Walk(e.Else, visit)
	case *Subquery:
		Walk(e.Left, visit)
	}
}

func walkCall(c *Call, visit func(Expr) bool) {
	walkAll(visit, c.Args...)
	for _, o := range c.Named {
		Walk(o.Value, visit)
	}
	walkOrder(c.OrderBy, visit)
	Walk(c.Filter, visit)
	if c.Over == nil {
		return
	}
	walkAll(visit, c.Over.PartitionBy...)
	walkOrder(c.Over.OrderBy, visit)
	if f := c.Over.Frame; f != nil {
		walkAll(visit, f.From.Offset, f.To.Offset)
	}
}

func walkOrder(keys []*Order, visit func(Expr) bool) {
	for _, k := range keys {
		Walk(k.Expr, visit)
	}
}

func walkAll(visit func(Expr) bool, list ...Expr) {
	for _, e := range list {
		Walk(e, visit)
	}
}
