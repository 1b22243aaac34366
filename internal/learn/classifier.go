package learn

import "github.com/riffledb/riffle/internal/batch"

// Method is a kind of classifier. The numbers are part of the saved form.
type Method int

// The methods.
const (
	HoeffdingTree Method = iota
	AdaptiveTree
	AdaptiveForest
	NaiveBayes
)

// Settings say how a classifier learns.
type Settings struct {
	Method Method
	// Grace is the weight that a leaf sees between two looks for a split. Delta is the chance
	// that a split is not on the best feature, and features whose gains cannot differ by
	// more than Tie are taken as equal.
	Grace, Delta, Tie float64
	// Memory bounds the bytes of all the trees.
	Memory int
	Trees  int // of a forest
	Seed   uint64
}

// Defaults returns the usual settings of a method.
func Defaults(m Method) Settings {
	s := Settings{Method: m, Grace: 200, Delta: 0.001, Tie: 0.05, Memory: 32 << 20, Trees: 1}
	if m == AdaptiveForest {
		s.Grace, s.Delta, s.Trees = 50, 0.01, 10
	}
	return s
}

// Classifier predicts a label from features, and learns from each row after it has answered for it.
type Classifier struct {
	design     design
	labels     dictionary
	categories []category
	members    []*member
}

// Columns are the rows that a classifier reads.
type Columns struct {
	Label      *batch.Vector
	Numbers    []*batch.Vector // held as Floats or as Ints
	Categories []*batch.Vector
}

// NewClassifier returns one that has seen nothing, for columns of these types.
func NewClassifier(s Settings, label batch.Type, numbers int, categories []batch.Type) *Classifier {
	c := &Classifier{design: design{Settings: s, numbers: numbers, categories: len(categories)}, labels: newDictionary(label)}
	for _, t := range categories {
		c.categories = append(c.categories, category{dictionary: newDictionary(t)})
	}
	c.design.shareRoom()
	seeds := random(s.Seed)
	for range s.Trees {
		c.members = append(c.members, newMember(&c.design, seeds.next()))
	}
	return c
}

func (d *design) shareRoom() {
	if d.room = d.Memory; d.Method == AdaptiveForest {
		d.room /= 2 * d.Trees // each may have a spare
	}
}

// Method returns the classifier's method.
func (c *Classifier) Method() Method { return c.design.Method }

// Labels returns the classes by their numbers. The first is NULL, and stands for none.
func (c *Classifier) Labels() *batch.Vector { return c.labels.values }

// Values returns the values of a category by their numbers.
func (c *Classifier) Values(category int32) *batch.Vector { return c.categories[category].values }

// Bytes returns the memory held.
func (c *Classifier) Bytes() int {
	n := 128 + c.labels.bytes()
	for i := range c.categories {
		n += c.categories[i].bytes()
	}
	for _, m := range c.members {
		n += m.bytes()
	}
	return n
}

// Numbers returns the numbers of the classes in some rows of a column, 0 for what is not a known class.
func (c *Classifier) Numbers(s *Sheet, numbers []int32, v *batch.Vector, rows []int32) []int32 {
	numbers = batch.Sized(numbers, len(rows))
	for i, hash := range s.hash(v, rows) {
		numbers[i] = c.labels.code(v, int(rows[i]), hash, false)
	}
	return numbers
}

// Run answers for the first of some rows, learning from each in turn, and returns how many
// that was: at least one, and just one if the Rule is wanted.
func (c *Classifier) Run(s *Sheet, in *Columns, rows []int32, want Want, workers batch.Workers) int {
	const mostVotes = 1 << 18
	rows = rows[:min(len(rows), batch.Size, mostVotes/len(c.labels.hashes))]
	if want == Rule {
		rows = rows[:1]
	}
	rows = c.read(s, in, rows, c.makeRoom())
	if c.design.Method != AdaptiveForest || len(rows) < 32 { // too few to be worth a thread
		workers = batch.Alone{}
	}
	s.clear(len(rows), workers.Count(), len(c.labels.hashes), want == Chances || c.design.Method == AdaptiveForest)
	switch {
	case want == Rule:
		c.explain(s)
	case c.design.Method == AdaptiveForest:
		c.poll(s, workers)
	default:
		c.ask(s, want)
	}
	return len(rows)
}

// read numbers the labels and categories of the rows, as far as the most'th that has a label,
// and returns those rows. A row with no label leaves no trace.
func (c *Classifier) read(s *Sheet, in *Columns, rows []int32, most int) []int32 {
	width := len(c.categories)
	s.labels, s.codes, s.LeftOut = batch.Sized(s.labels, len(rows)), batch.Sized(s.codes, len(rows)*width), 0
	for i, hash := range s.hash(in.Label, rows) {
		row := int(rows[i])
		usable := len(in.Label.Floats) == 0 || Usable(in.Label.Floats[row])
		if s.labels[i] = c.labels.code(in.Label, row, hash, usable); s.labels[i] == 0 && !in.Label.IsNull(row) {
			s.LeftOut++
		}
		if most -= int(min(s.labels[i], 1)); most == 0 {
			rows = rows[:i+1]
			break
		}
	}
	s.points.Fill(in.Numbers, rows)
	for j, v := range in.Categories {
		for i, hash := range s.hash(v, rows) {
			s.codes[i*width+j] = c.categories[j].code(v, int(rows[i]), hash, s.labels[i] != 0)
		}
	}
	return rows
}

// ask runs the only tree.
func (c *Classifier) ask(s *Sheet, want Want) {
	var e example
	var b ballot
	for i := range s.Classes {
		if s.example(&e, i, len(c.categories)); want == Chances {
			b = ballot{votes: s.votes[0][i*s.stride:], weight: 1, margin: 30}
		}
		s.Classes[i] = c.members[0].tree.step(s.desks[0], &e, float64(min(e.label, 1)), b)
	}
}

// poll runs a forest. No tree depends on another, so each takes all the rows in one go.
func (c *Classifier) poll(s *Sheet, workers batch.Workers) {
	batch.Share(workers, len(c.members), func(worker, m int) {
		var e example
		for i := range s.Classes {
			s.example(&e, i, len(c.categories))
			c.members[m].vote(s.desks[worker], &e, s.votes[worker][i*s.stride:])
		}
	})
	for _, votes := range s.votes[1:workers.Count()] {
		for i, v := range votes {
			s.votes[0][i] += v
		}
	}
	s.elect()
}
