package agg

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/learn"
)

func classifierParams() []string {
	return []string{"method", "grace", "delta", "tie", "trees", "memory_mb", "seed"}
}

// methodNames are in the order of learn.Method.
func methodNames() []string {
	return []string{"hoeffding_tree", "adaptive_tree", "adaptive_forest", "naive_bayes"}
}

func classify() *LearnerFunction {
	return &LearnerFunction{
		Function: Function{
			Name: "classify", Args: 2, Params: append(classifierParams(), "probabilities"), Columns: []string{"probability_of"},
			Usage: "classify(label, ROW(...), method => 'hoeffding_tree' | 'adaptive_tree' | 'adaptive_forest' | 'naive_bayes', " +
				"probabilities => false, probability_of => class, model => m, ...) OVER (...)",
			Doc: "The label that the rows before suggest for these features.",
		},
		family: "classify",
		bind: func(c Call, label batch.Type, f features) (*Learner, error) {
			all, err := c.flag("probabilities")
			k := &classifying{features: f, result: label}
			switch {
			case err != nil:
				return nil, err
			case len(c.Named) > 1 || all && len(c.Named) > 0:
				return nil, &ParamError{"probability_of", "give probabilities or one probability_of, not more"}
			case all:
				k.want, k.result = learn.Chances, batch.ArrayOf(batch.RowOf(batch.Field{Name: "class", Type: label}, field("probability", batch.Float)))
			case len(c.Named) > 0:
				k.want, k.result = learn.Chances, batch.Float.Type()
			}
			return k.bind(c, label)
		},
	}
}

func explainClass() *LearnerFunction {
	return &LearnerFunction{
		Function: Function{
			Name: "explain_class", Args: 2, Params: classifierParams(), Usage: "explain_class(label, ROW(...), method => m, model => m, ...) OVER (...)",
			Doc: "The rule of the tree by which `classify` answers for the row, as text.",
		},
		family: "classify",
		bind: func(c Call, label batch.Type, f features) (*Learner, error) {
			return (&classifying{features: f, want: learn.Rule, result: batch.Text.Type()}).bind(c, label)
		},
	}
}

// classifying is what the models of one call share.
type classifying struct {
	features
	want   learn.Want
	result batch.Type
}

func (k *classifying) bind(c Call, label batch.Type) (*Learner, error) {
	name, err := c.OneOf("method", methodNames()...)
	if err != nil {
		return nil, err
	}
	settings, err := c.classifierSettings(name)
	var categories []batch.Type
	for _, i := range k.categories {
		categories = append(categories, k.fields[i].Type)
	}
	return &Learner{
		Type:  k.result,
		Why:   fmt.Sprintf("with a label that is NaN, infinite or not among the first %d classes", learn.MaxValues),
		New:   func() Model { return classifier{learn.NewClassifier(settings, label, len(k.numbers), categories), k} },
		suits: c.sameMethod(name, func(m Model) string { return methodNames()[m.(classifier).Method()] }),
	}, err
}

func (c Call) classifierSettings(name string) (learn.Settings, error) {
	const mebibyte = 1 << 20
	s := learn.Defaults(learn.Method(slices.Index(methodNames(), name)))
	var unusedErr, treesErr, seedErr error
	if s.Method == learn.NaiveBayes {
		unusedErr = c.unused(name, "grace", "delta", "tie", "trees", "memory_mb")
	} else if s.Method != learn.AdaptiveForest {
		unusedErr = c.unused(name, "trees")
	}
	memory := float64(s.Memory) / mebibyte
	s.Trees, treesErr = c.size("trees", s.Trees, learn.MaxTrees)
	s.Seed, seedErr = c.seed()
	err := cmp.Or(unusedErr, treesErr, seedErr, c.positive("grace", &s.Grace), c.chance("delta", &s.Delta), c.chance("tie", &s.Tie), c.positive("memory_mb", &memory))
	s.Memory = int(min(memory*mebibyte, math.MaxInt/2))
	return s, err
}

type classifier struct {
	*learn.Classifier
	*classifying
}

func (m classifier) Run(d *Desk, args []*batch.Vector, rows []int32, workers batch.Workers) (leftOut int) {
	in := &d.columns
	in.Label, in.Numbers, in.Categories = args[0], m.pick(in.Numbers, args[1], m.numbers), m.pick(in.Categories, args[1], m.categories)
	for len(rows) > 0 {
		n := m.Classifier.Run(&d.sheet, in, rows, m.want, workers)
		if d.Put != nil {
			m.answer(d, args, rows[:n])
		}
		rows, leftOut = rows[n:], leftOut+d.sheet.LeftOut
	}
	return leftOut
}

func (m classifier) answer(d *Desk, args []*batch.Vector, rows []int32) {
	if m.want == learn.ClassOnly {
		d.Put(rows, m.Labels(), d.sheet.Classes)
		return
	}
	out := d.blank(m.result, len(rows))
	switch m.result.Kind {
	case batch.Text:
		out.SetText(0, d.rules.spell(m, &d.sheet, args[1], int(rows[0])))
	case batch.Array:
		m.listChances(d, out)
	default:
		d.ids = m.Numbers(&d.sheet, d.ids, args[2], rows)
		for i, class := range d.ids {
			if out.Floats[i] = d.sheet.Chances(i)[class]; args[2].IsNull(int(rows[i])) {
				out.SetNull(i)
			}
		}
	}
	for i, class := range d.sheet.Classes {
		if class == 0 {
			out.SetNull(i)
		}
	}
	d.hand(rows)
}

// listChances gives each row the classes that have a chance, the likeliest first.
func (m classifier) listChances(d *Desk, out *batch.Vector) {
	classes, chances := d.ids[:0], out.Elem.Fields[1]
	for i, best := range d.sheet.Classes {
		all, from := d.sheet.Chances(i), len(classes)
		for class, chance := range all {
			if chance > 0 {
				classes = append(classes, int32(class))
			}
		}
		slices.SortStableFunc(classes[from:], func(a, b int32) int {
			return cmp.Or(cmp.Compare(all[b], all[a]), int(bit(b == best)-bit(a == best)))
		})
		for _, class := range classes[from:] {
			chances.Floats = append(chances.Floats, all[class])
		}
		out.Spans[i] = batch.SpanOf(from, len(classes)-from)
	}
	out.Elem.Fields[0].Append(m.Labels(), classes)
	d.ids = classes
}
