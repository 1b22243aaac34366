package agg

import (
	"errors"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/learn"
)

// LearnerFunction declares a learner: an analytic function that answers for each row from
// a model of the rows before, and then learns from it. Its Function has no Bind.
type LearnerFunction struct {
	Function
	family string // shared by the functions whose models are the same
	saves  bool   // its answer is the model
	// bind is given the types that the model reads: the label's, if any, and the features'.
	bind func(c Call, label batch.Type, f features) (*Learner, error)
}

// Learners returns every learner.
func Learners() []*LearnerFunction {
	return []*LearnerFunction{
		classify(), explainClass(), saving("classify_model", "label, ROW(...)", classify()),
		anomalyScore(), saving("anomaly_model", "ROW(...)", anomalyScore()),
		drift(), saving("drift_model", "x", drift()),
	}
}

// LookupLearner returns the learner with this lower-case name, or nil.
func LookupLearner(name string) *LearnerFunction {
	for _, f := range Learners() {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// saving returns the learner that trains as f does, and gives the model.
func saving(name, args string, f *LearnerFunction) *LearnerFunction {
	f.Doc = fmt.Sprintf("The model of `%s` as a BYTEA, on the last row or else on every n'th; NULL on the others.", f.Name)
	f.Name, f.Usage, f.saves, f.Columns = name, name+"("+args+", every => n, ...) OVER (...)", true, nil
	f.Params = append(slices.DeleteFunc(f.Params, func(p string) bool { return p == "probabilities" }), "every")
	return f
}

// Learner is a LearnerFunction bound to its argument types and parameters.
type Learner struct {
	Name string
	// Args holds the types to which the binder casts the column arguments.
	Args []batch.Type
	Type batch.Type
	// New returns a model that has seen nothing.
	New func() Model
	// Why says which rows are left out, as for an Omission.
	Why string
	// Saves says that a row's answer is not the model's, but NULL or else what Save gives
	// once the row is learnt: on each Every'th row or, if that is 0, on the last.
	Saves bool
	Every int64

	head head
	// suits, unless nil, refuses a loaded model that is not what the call asks for.
	suits func(Model) error
}

// Model is what a learner has learnt from the rows of one key.
type Model interface {
	// Run answers for each of the given rows of args and then learns from it. It returns how
	// many it left out. Several models may run at once, each at its own desk.
	Run(d *Desk, args []*batch.Vector, rows []int32, workers batch.Workers) (leftOut int)
	batch.Persister
	Bytes() int
}

// Desk is the room in which one thread runs the models of one Learner.
type Desk struct {
	// Put takes the answer for each of rows[i], which is row from[i] of answers. If it is nil, none are wanted.
	Put func(rows []int32, answers *batch.Vector, from []int32)

	sheet   learn.Sheet
	points  learn.Points
	columns learn.Columns
	answers *batch.Vector
	ids     []int32
	rules   ruleWriter
}

// blank returns a vector of n answers to fill.
func (d *Desk) blank(t batch.Type, n int) *batch.Vector {
	if d.answers == nil {
		d.answers = batch.NewVector(t)
	}
	d.answers.Reset(n)
	return d.answers
}

// hand gives the answers that were filled.
func (d *Desk) hand(rows []int32) {
	if d.Put != nil {
		d.ids = batch.Iota(d.ids, 0, len(rows))
		d.Put(rows, d.answers, d.ids)
	}
}

// Resolve binds a call. The models that it is to start from, if any, settle the types of its arguments.
func (f *LearnerFunction) Resolve(c Call, models [][]byte) (*Learner, error) {
	h, err := f.headOf(c, models)
	if err != nil {
		return nil, err
	}
	read, t, err := match(h.features, c.Args[f.Args-1])
	if err != nil {
		return nil, err
	}
	l, err := f.bind(c, h.label, read)
	if err != nil {
		return nil, err
	}
	// Any argument but the features is a label.
	l.Name, l.head, l.Args = f.Name, h, slices.Repeat([]batch.Type{h.label}, len(c.Args))
	if l.Args[f.Args-1] = t; f.saves {
		every, err := c.PositiveInt("every", 0)
		if err != nil {
			return nil, err
		}
		l.Type, l.Saves, l.Every = batch.Bytes.Type(), true, int64(every)
	}
	for _, saved := range models {
		if _, err := l.Load(saved); err != nil {
			return nil, &ParamError{"model", err.Error()}
		}
	}
	return l, nil
}

func (f *LearnerFunction) headOf(c Call, models [][]byte) (h head, err error) {
	if len(models) > 0 {
		if h, _, err = readHead(models[0], f.family); err != nil {
			return h, &ParamError{"model", err.Error()}
		}
		return h, nil
	}
	if h.family = f.family; f.Args > 1 {
		if h.label = c.Args[0]; h.label.Kind >= batch.Array {
			return h, fmt.Errorf("the label comes first, and is one value, not %s", h.label)
		}
	}
	t, err := eachFieldAs(c.Args[f.Args-1], featureType)
	if h.features = fieldsOf(t); err == nil && len(h.features) == 0 {
		err = errors.New("there must be a feature to learn from")
	}
	return h, err
}

// sameMethod is a Learner's suits, given the method of a model.
func (c Call) sameMethod(asked string, of func(Model) string) func(Model) error {
	return func(m Model) error {
		if _, given := c.Params["method"]; given && of(m) != asked {
			return fmt.Errorf("the model's method is '%s', not '%s'; leave method out", of(m), asked)
		}
		return nil
	}
}
