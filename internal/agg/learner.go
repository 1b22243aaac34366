package agg

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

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

// features says how a model reads the parts of its argument.
type features struct {
	fields []batch.Field // in the model's order
	at     []int         // where each is in the argument
	// numbers and categories are positions in fields.
	numbers, categories []int
}

// featureType returns the type as which a learner reads a feature.
func featureType(t batch.Type) (batch.Type, error) {
	switch t.Kind {
	case batch.Null, batch.Int, batch.Decimal:
		return batch.Float.Type(), nil
	case batch.Array, batch.Row, batch.Interval:
		return t, fmt.Errorf("a feature is a number, a time, text or a boolean, and not %s; cast it", t)
	}
	return t, nil
}

func isCategory(t batch.Type) bool { return t.Kind == batch.Bool || t.Kind.Layout() == batch.InData }

// match returns how to read the features that a model wants from an argument that has
// them in any order, and the type to which that is cast.
func match(wanted []batch.Field, arg batch.Type) (features, batch.Type, error) {
	given, f := slices.Clone(fieldsOf(arg)), features{fields: wanted}
	for i, w := range wanted {
		at := i
		if i >= len(given) || given[i].Name != w.Name {
			at = slices.IndexFunc(given, func(g batch.Field) bool { return strings.EqualFold(g.Name, w.Name) })
		}
		if at < 0 || len(given) != len(wanted) || slices.Contains(f.at, at) {
			return f, arg, &ParamError{"model", fmt.Sprintf("the model was trained on %s, but is given %s", batch.RowOf(wanted...), batch.RowOf(fieldsOf(arg)...))}
		}
		if f.at, given[at].Type = append(f.at, at), w.Type; isCategory(w.Type) {
			f.categories = append(f.categories, i)
		} else {
			f.numbers = append(f.numbers, i)
		}
	}
	if arg.Kind != batch.Row {
		return f, given[0].Type, nil
	}
	return f, batch.RowOf(given...), nil
}

// pick returns the vectors of some features, reusing dst.
func (f *features) pick(dst []*batch.Vector, arg *batch.Vector, which []int) []*batch.Vector {
	dst = dst[:0]
	for _, i := range which {
		dst = append(dst, f.column(arg, i))
	}
	return dst
}

// column returns the vector of the i'th feature. All are missing where the whole ROW is NULL.
func (f *features) column(arg *batch.Vector, i int) *batch.Vector {
	v := columnsOf(arg)[f.at[i]]
	if v == arg || len(arg.Nulls) == 0 {
		return v
	}
	masked := *v
	masked.Nulls = slices.Clone(arg.Nulls)
	for row, null := range v.Nulls {
		masked.Nulls[row] = masked.Nulls[row] || null
	}
	return &masked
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

// A saved model is modelMark, a byte for the version, and what a batch.Codec makes of a
// head and a Model. The codec adds checksums.
const (
	modelMark    = "RFLM"
	modelVersion = 1
)

// head says what a saved model is for.
type head struct {
	family   string
	label    batch.Type
	features []batch.Field
}

func (h *head) persist(c *batch.Codec) {
	plain := func(t *batch.Type) {
		kind, scale := c.Count(int(t.Kind)), c.Count(int(t.Scale))
		if c.Check(kind < int(batch.Array) && scale <= batch.MaxDigits) && c.Loading() {
			*t = batch.Type{Kind: batch.Kind(kind), Scale: uint8(scale)}
		}
	}
	c.Text(&h.family)
	plain(&h.label)
	batch.Each(c, &h.features, func(f *batch.Field) {
		c.Text(&f.Name)
		plain(&f.Type)
	})
}

var errDamagedModel = errors.New("the model is cut short or damaged; save it again")

// readHead returns the head of a saved model, and the codec from which to load the rest.
func readHead(saved []byte, family string) (h head, c *batch.Codec, err error) {
	rest, marked := bytes.CutPrefix(saved, []byte(modelMark))
	switch {
	case !marked || len(rest) == 0:
		return h, nil, errors.New("this is not a model; classify_model, anomaly_model and drift_model make them")
	case rest[0] != modelVersion:
		return h, nil, fmt.Errorf("the model is of version %d, and this riffle reads version %d; upgrade riffle", rest[0], modelVersion)
	}
	c = batch.Loading(bytes.NewReader(rest[1:]))
	if h.persist(c); c.Err() != nil {
		return h, nil, errDamagedModel
	}
	if h.family != family {
		return h, nil, fmt.Errorf("the model is for %s, not for %s", h.family, family)
	}
	return h, c, nil
}

// Save returns a model as bytes that every later release can load.
func (l *Learner) Save(m Model) []byte {
	buf := bytes.NewBuffer(append([]byte(modelMark), modelVersion))
	c := batch.Saving(buf)
	l.head.persist(c)
	m.Persist(c)
	_ = c.Close() // a buffer takes all that it is given
	return buf.Bytes()
}

// Load returns the model that Save made, with the settings that it had then.
func (l *Learner) Load(saved []byte) (Model, error) {
	h, c, err := readHead(saved, l.head.family)
	if err != nil {
		return nil, err
	}
	if !h.label.Equal(l.head.label) || !batch.RowOf(h.features...).Equal(batch.RowOf(l.head.features...)) {
		return nil, errors.New("the models were trained on different columns; load them in different calls")
	}
	m := l.New()
	if m.Persist(c); c.Close() != nil {
		return nil, errDamagedModel
	}
	if l.suits != nil {
		err = l.suits(m)
	}
	return m, err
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

// positive sets *x to a parameter above 0, if it is given.
func (c Call) positive(name string, x *float64) error {
	p, given := c.Params[name]
	if !given {
		return nil
	}
	if exact := p.number(); exact != nil && exact.Sign() > 0 {
		*x = asFloat(exact)
		return nil
	}
	return p.refuse(name, "a number above 0")
}

// seed returns the parameter seed, which is 0 if it is not given.
func (c Call) seed() (uint64, error) {
	p, given := c.Params["seed"]
	if given && p.Type.Kind != batch.Int {
		return 0, p.refuse("seed", "a whole number")
	}
	seed, _ := p.Value.(int64)
	return uint64(seed), nil
}

// unused refuses the parameters that a method has no use for.
func (c Call) unused(method string, names ...string) error {
	for _, name := range names {
		if _, given := c.Params[name]; given {
			return &ParamError{name, fmt.Sprintf("the method '%s' takes no %s", method, name)}
		}
	}
	return nil
}
