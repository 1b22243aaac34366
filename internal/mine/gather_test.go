package mine

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

// answerer is one party of a test.
type answerer func(*Question) (*Answer, error)

// holding returns a party with some rows, and others for a contrast.
func holding(t *testing.T, rows, others [][]Label) answerer {
	p := Party{Store: storeOf(rows...), Miner: new(Miner)}
	addRows(p.Store, 1, others...)
	return func(q *Question) (*Answer, error) {
		return p.Answer(t.Context(), int32(oneIf(q.Others)), q, goroutines(2))
	}
}

// together returns some parties, and counts their rounds.
func together(rounds *int, all []answerer) Parties {
	return Parties{Count: len(all), Ask: func(questions []*Question) (answers []*Answer, err error) {
		*rounds++
		answers = make([]*Answer, len(all))
		for i, q := range questions {
			if q != nil && err == nil {
				answers[i], err = all[i](q)
			}
		}
		return answers, err
	}}
}

func gathered(t *testing.T, all []answerer, q Query, share Ratio, ratio *Ratio) (result []found, rounds int) {
	t.Helper()
	gather := Gather
	if ratio != nil {
		gather = GatherContrast
	}
	whole, err := gather(t.Context(), together(&rounds, all), q, share)
	if err != nil {
		t.Fatal(err)
	}
	p := Party{Store: NewStore(), Miner: new(Miner)}
	return collect(t, p.Store, func(c Consumer) error { return p.Report(t.Context(), whole, q, ratio, goroutines(2), c) }), rounds
}

// randomParties returns parties that are empty, tiny, large or unlike the others, some made of several.
func randomParties(t *testing.T, r *rand.Rand) (all []answerer, rows, others [][]Label) {
	items := 1 + r.IntN(25)
	for range 1 + r.IntN(6) {
		var parts []answerer
		for range 1 + r.IntN(2)*r.IntN(4) {
			own := randomRows(r, []int{0, 1, 3, 30, 700}[r.IntN(5)], max(1, items>>r.IntN(3)), r.IntN(8))
			rest := randomRows(r, r.IntN(50), items, 5)
			parts, rows, others = append(parts, holding(t, own, rest)), append(rows, own...), append(others, rest...)
		}
		if all = append(all, parts[0]); len(parts) > 1 {
			all[len(all)-1] = func(q *Question) (*Answer, error) { return Relay(together(new(int), parts), q) }
		}
	}
	return all, rows, others
}

func TestGatherEqualsMiningTheUnion(t *testing.T) {
	r := rand.New(rand.NewPCG(31, 1))
	for range 400 {
		all, rows, _ := randomParties(t, r)
		q, share := Query{MinSize: r.IntN(3), MaxSize: r.IntN(2) * (2 + r.IntN(3)), Kind: Kind(r.IntN(3)), Top: r.IntN(2) * r.IntN(30)}, Ratio{}
		if r.IntN(3) == 0 {
			q.Kind, q.MinSize, q.Rules = All, 0, &Rules{Confidence: Ratio{r.Uint64N(5), 4}, Lift: Ratio{r.Uint64N(3), 2}, MaxConsequent: 1 + r.IntN(2)}
		}
		if r.IntN(2) == 0 {
			share = Ratio{1 + r.Uint64N(30), 100}
		} else {
			q.MinCount = r.Int64N(20)
		}
		got, rounds := gathered(t, all, q, share, nil)
		if most := 4 + 2*oneIf(q.Top > 0); rounds > most && (q.Top == 0 || q.Rules == nil) {
			t.Fatalf("%+v took %d rounds", q, rounds)
		}
		q.MinCount = max(q.MinCount, share.atLeast(int64(len(rows))))
		s := storeOf(rows...)
		same(t, q, got, collect(t, s, func(c Consumer) error { return new(Miner).Mine(t.Context(), s, 0, q, batch.Alone{}, c) }))
	}
}

func TestGatherContrast(t *testing.T) {
	r := rand.New(rand.NewPCG(32, 1))
	for range 150 {
		all, rows, others := randomParties(t, r)
		q, ratio := Query{MinCount: 1 + r.Int64N(10), MaxSize: r.IntN(4)}, Ratio{r.Uint64N(6), 2}
		got, _ := gathered(t, all, q, Ratio{}, &ratio)
		s := storeOf(rows...)
		addRows(s, 1, others...)
		same(t, q, got, collect(t, s, func(c Consumer) error { return new(Miner).Contrast(t.Context(), s, 0, 1, q, ratio, batch.Alone{}, c) }))
	}
}

// At its own share of the support, a party with one basket of all the frequent items would propose 2^60 sets.
func TestATinyPartyProposesNothing(t *testing.T) {
	var large [][]Label
	for i := range Label(6000) {
		large = append(large, []Label{i % 60, (i + 1) % 60})
	}
	q := Query{MinCount: 61}
	got, rounds := gathered(t, []answerer{holding(t, large, nil), holding(t, [][]Label{upTo(60)}, nil), holding(t, nil, nil)}, q, Ratio{}, nil)
	s := storeOf(append(large, upTo(60))...)
	if same(t, q, got, collect(t, s, func(c Consumer) error { return new(Miner).Mine(t.Context(), s, 0, q, batch.Alone{}, c) })); rounds > 4 || len(got) < 120 {
		t.Errorf("%d sets in %d rounds", len(got), rounds)
	}
}

func TestManyTinyPartiesGoLevelByLevel(t *testing.T) {
	r := rand.New(rand.NewPCG(33, 1))
	var all []answerer
	var rows [][]Label
	for range 40 {
		row := slices.DeleteFunc(upTo(70), func(Label) bool { return r.IntN(2) == 0 })
		all, rows = append(all, holding(t, [][]Label{row}, nil)), append(rows, row)
	}
	q := Query{MinCount: 14}
	got, _ := gathered(t, all, q, Ratio{}, nil)
	same(t, q, got, byDefinition(rows, q))
}
