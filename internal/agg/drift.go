package agg

import (
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/learn"
)

func drift() *LearnerFunction {
	return &LearnerFunction{
		Function: Function{
			Name: "drift", Args: 1, Params: []string{"method", "delta", "threshold", "tolerance"},
			Usage: "drift(x, method => 'adwin' | 'page_hinkley', delta => 0.002, threshold => 50, tolerance => 0.15, model => m) OVER (...)",
			Doc:   "True on the row at which the mean of x is found to have changed.",
		},
		family: "drift",
		bind:   bindDrift,
	}
}

func bindDrift(c Call, _ batch.Type, _ features) (*Learner, error) {
	_, typeErr := accept("drift", c.Args[0], batch.Float, batch.Int, batch.Decimal, batch.Bool)
	method, methodErr := c.OneOf("method", "adwin", "page_hinkley")
	delta, threshold, tolerance := 0.002, 50.0, 0.15
	unused := []string{"delta"}
	if method == "adwin" {
		unused = []string{"threshold", "tolerance"}
	}
	err := cmp.Or(typeErr, methodErr, c.unused(method, unused...), c.chance("delta", &delta), c.positive("threshold", &threshold), c.positive("tolerance", &tolerance))
	return &Learner{Type: batch.Bool.Type(), Why: "with a NULL, NaN or infinite value",
		New: func() Model {
			return &changes{method == "adwin", *learn.NewADWIN(delta), *learn.NewPageHinkley(tolerance, threshold)}
		},
		suits: c.sameMethod(method, func(m Model) string { return [...]string{"page_hinkley", "adwin"}[bit(m.(*changes).adaptive)] }),
	}, err
}

// changes uses one of its detectors.
type changes struct {
	adaptive bool
	window   learn.ADWIN
	sums     learn.PageHinkley
}

func (m *changes) Run(d *Desk, args []*batch.Vector, rows []int32, _ batch.Workers) (leftOut int) {
	for some := range slices.Chunk(rows, batch.Size) {
		d.points.Fill(args[:1], some)
		out := d.blank(batch.Bool.Type(), len(some))
		for i := range some {
			switch x, whole := d.points.Row(i); {
			case !whole:
				out.SetNull(i)
				leftOut++
			case m.adaptive:
				out.Ints[i] = bit(m.window.Add(x[0]) != 0)
			default:
				out.Ints[i] = bit(m.sums.Add(x[0]) != 0)
			}
		}
		d.hand(some)
	}
	return leftOut
}

func (m *changes) Persist(c *batch.Codec) {
	if c.Bool(&m.adaptive); m.adaptive {
		m.window.Persist(c)
	} else {
		m.sums.Persist(c)
	}
}

func (m *changes) Bytes() int { return m.window.Bytes() + m.sums.Bytes() }
