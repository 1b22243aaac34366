package road

import (
	"bytes"
	"fmt"
	"math"
	"time"
)

// Kind is the type of an answer.
type Kind int32

// The kinds of answer, with what ID, A, B and C then are.
const (
	Toll        Kind = iota // the vehicle, the mean speed and the toll
	Alert                   // the vehicle, and the accident's expressway, segment and direction
	Balance                 // the query, the time of the balance, which must be the second before, and the balance
	Expenditure             // the query and the amount
	Kinds
)

func (k Kind) String() string { return [...]string{"tolls", "alerts", "balances", "expenditures"}[k] }

// Deadline is how long after its Time an answer may come.
func (k Kind) Deadline() time.Duration {
	if k == Expenditure {
		return 10 * time.Second
	}
	return 5 * time.Second
}

// Answer is a row of the output. A field that its kind does not use is 0.
type Answer struct {
	Kind              Kind
	Time, ID, A, B, C int32
}

// Tally stands for some answers in any order, by second and kind.
type Tally [][Kinds]Digest

// Digest is a number of answers and the sum of their hashes. Other answers have the same sum about once in 2^64.
type Digest struct {
	Count int64
	Sum   uint64
}

func (t *Tally) reach(second int) {
	for len(*t) <= second {
		*t = append(*t, [Kinds]Digest{})
	}
}

func (t *Tally) add(a *Answer) {
	t.reach(int(a.Time))
	d := &(*t)[a.Time][a.Kind]
	d.Count++
	d.Sum += scramble(scramble(pack(a.ID, a.A)) + pack(a.B, a.C))
}

func pack(a, b int32) uint64 { return uint64(uint32(a))<<32 | uint64(uint32(b)) }

// scramble is the finaliser of MurmurHash3, moved so that 0 does not give 0.
func scramble(x uint64) uint64 {
	x++
	x = (x ^ x>>33) * 0xff51afd7ed558ccd
	x = (x ^ x>>33) * 0xc4ceb9fe1a85ec53
	return x ^ x>>33
}

// Receiver is a writer that takes a system's answers, as CSV with a header.
type Receiver struct {
	// Clock gives the time since second 0 was due. It is read once for each Write.
	Clock func() time.Duration

	tally  Tally
	delays [][Kinds]delays // by second
	lines  int64
	rest   []byte // the start of a line
}

type delays struct {
	late  int64
	worst time.Duration
}

// Seconds returns the time of the latest answer, plus one.
func (r *Receiver) Seconds() int { return len(r.tally) }

// Write implements io.Writer.
func (r *Receiver) Write(text []byte) (int, error) {
	now, whole := r.Clock(), bytes.LastIndexByte(text, '\n')+1
	if whole > 0 {
		first := bytes.IndexByte(text, '\n') + 1
		for _, lines := range [][]byte{append(r.rest, text[:first]...), text[first:whole]} {
			if err := r.take(lines, now); err != nil {
				return 0, err
			}
		}
		r.rest = r.rest[:0]
	}
	r.rest = append(r.rest, text[whole:]...)
	return len(text), nil
}

func (r *Receiver) take(lines []byte, now time.Duration) error {
	for len(lines) > 0 {
		if r.lines++; r.lines == 1 {
			_, lines, _ = bytes.Cut(lines, []byte{'\n'})
			continue
		}
		var a Answer
		length := a.parse(lines)
		delay := now - time.Duration(a.Time)*time.Second
		if length == 0 || delay < 0 {
			line, _, _ := bytes.Cut(lines, []byte{'\n'})
			return fmt.Errorf("line %d, %q, is not an answer to anything that was asked", r.lines, line)
		}
		for r.tally.add(&a); len(r.delays) < len(r.tally); {
			r.delays = append(r.delays, [Kinds]delays{})
		}
		d := &r.delays[a.Time][a.Kind]
		if d.worst = max(d.worst, delay); delay > a.Kind.Deadline() {
			d.late++
		}
		lines = lines[length:]
	}
	return nil
}

// parse reads the first of some whole lines, and returns its length, or 0 if it is no answer. An empty field is 0.
func (a *Answer) parse(lines []byte) (at int) {
	var fields [6]int32
	for i, end := range []byte(",,,,,\n") {
		x, sign := int64(0), int64(1)
		if lines[at] == '-' {
			sign, at = -1, at+1
		}
		for ; lines[at]-'0' <= 9 && x <= math.MaxInt32; at++ {
			x = 10*x + int64(lines[at]-'0')
		}
		if lines[at] != end || x > math.MaxInt32 {
			return 0
		}
		fields[i], at = int32(sign*x), at+1
	}
	if *a = (Answer{Kind(fields[0]), fields[1], fields[2], fields[3], fields[4], fields[5]}); a.Kind < 0 || a.Kind >= Kinds || a.Time < 0 {
		return 0
	}
	return at
}

// Verdict is how the answers of one kind turned out.
type Verdict struct {
	Expected, Received int64
	// Missing and Extra are by how many answers the seconds fall short and run over. Wrong counts the
	// seconds that have the right number of answers but not the right ones.
	Missing, Extra, Wrong int64
	FirstFault            int // the first second with any of those, or -1
	Late                  int64
	Worst                 time.Duration
}

// Right reports whether the answers were exactly those expected, however late.
func (v Verdict) Right() bool { return v.FirstFault < 0 }

// Judge compares the answers of one kind in the seconds [from, to) with those expected.
func (r *Receiver) Judge(expected Tally, kind Kind, from, to int) Verdict {
	v := Verdict{FirstFault: -1}
	for second := from; second < min(to, max(len(expected), len(r.tally))); second++ {
		var want, got Digest
		if second < len(expected) {
			want = expected[second][kind]
		}
		if second < len(r.tally) {
			got = r.tally[second][kind]
			v.Late, v.Worst = v.Late+r.delays[second][kind].late, max(v.Worst, r.delays[second][kind].worst)
		}
		v.Expected, v.Received = v.Expected+want.Count, v.Received+got.Count
		v.Missing, v.Extra = v.Missing+max(want.Count-got.Count, 0), v.Extra+max(got.Count-want.Count, 0)
		if got.Count == want.Count && got.Sum != want.Sum {
			v.Wrong++
		}
		if got != want && v.Right() {
			v.FirstFault = second
		}
	}
	return v
}
