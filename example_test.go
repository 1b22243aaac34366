package riffle_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"strings"
	"time"

	"github.com/riffledb/riffle"
)

func orDie[T any](x T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return x
}

// The itemsets of the latest baskets, kept up to date as they are pushed.
func Example() {
	ctx := context.Background()
	e := orDie(riffle.Open(riffle.Options{}))
	defer e.Close()
	orDie(e.Exec(ctx, `
		CREATE STREAM baskets (items TEXT[]);
		CREATE MATERIALIZED VIEW together AS
		SELECT frequent_itemsets(items, support => 0.5, min_size => 2) FROM baskets [LAST 4 ROWS EVERY 2 ROWS]`))

	type basket struct{ Items []string }
	if err := riffle.Push(ctx, e, "baskets", []basket{
		{[]string{"bread", "jam"}}, {[]string{"tea"}}, {[]string{"bread", "jam", "tea"}}, {[]string{"bread", "jam"}},
	}); err != nil {
		log.Fatal(err)
	}

	type found struct {
		Itemset []string
		Count   int
	}
	for row, err := range riffle.Query[found](ctx, e, "SELECT itemset, count FROM together WHERE count >= $1", 2) {
		fmt.Println(orDie(row, err))
	}
	// Output: {[bread jam] 3}
}

func ExampleEngine_PushColumns() {
	ctx := context.Background()
	e := orDie(riffle.Open(riffle.Options{}))
	defer e.Close()
	orDie(e.Exec(ctx, "CREATE STREAM readings (meter TEXT, watts DOUBLE)"))

	err := e.PushColumns(ctx, "readings", riffle.Col("meter", []string{"a", "b", "a"}), riffle.Col("watts", []float64{1.5, 7, 2}))
	if err != nil {
		log.Fatal(err)
	}
	for row, err := range riffle.Query[[]any](ctx, e, "SELECT meter, sum(watts) FROM readings GROUP BY meter ORDER BY meter") {
		fmt.Println(orDie(row, err))
	}
	// Output:
	// [a 3.5]
	// [b 7]
}

func ExampleSubscribe() {
	ctx := context.Background()
	e := orDie(riffle.Open(riffle.Options{}))
	defer e.Close()
	orDie(e.Exec(ctx, "CREATE STREAM clicks (page TEXT)"))
	orDie(e.Exec(ctx, "INSERT INTO clicks VALUES ('/'), ('/docs'), ('/')"))

	type views struct {
		WindowEnd int
		Page      string
		N         int
	}
	const query = "SELECT window_end, page, count(*) AS n FROM clicks [EVERY 3 ROWS] GROUP BY page ORDER BY n DESC"
	for refresh, err := range riffle.Subscribe[views](ctx, e, query) {
		fmt.Println(orDie(refresh, err))
		if refresh[0].WindowEnd == 6 {
			break
		}
		orDie(e.Exec(ctx, "INSERT INTO clicks VALUES ('/docs'), ('/docs'), ('/docs')"))
	}
	// Output:
	// [{3 / 2} {3 /docs 1}]
	// [{6 /docs 3}]
}

func ExampleScalar() {
	type args struct {
		Text  string
		Times int
	}
	shout := riffle.Scalar("shout", func(a args) (string, error) { return a.Text + strings.Repeat("!", a.Times), nil })
	e := orDie(riffle.Open(riffle.Options{Functions: []riffle.Function{shout}}))
	defer e.Close()

	for text, err := range riffle.Query[string](context.Background(), e, "SELECT shout('go', range) FROM range(1, 3)") {
		fmt.Println(orDie(text, err))
	}
	// Output:
	// go!
	// go!!
}

// geomean is the geometric mean of some numbers.
type geomean struct{ Logs, N float64 }

func (g *geomean) Add(x float64)                     { g.Logs, g.N = g.Logs+math.Log(x), g.N+1 }
func (g *geomean) Merge(other *geomean)              { g.Logs, g.N = g.Logs+other.Logs, g.N+other.N }
func (g *geomean) Result() float64                   { return math.Exp(g.Logs / g.N) }
func (g *geomean) MarshalBinary() ([]byte, error)    { return json.Marshal(g) }
func (g *geomean) UnmarshalBinary(data []byte) error { return json.Unmarshal(data, g) }

func ExampleAggregate() {
	e := orDie(riffle.Open(riffle.Options{Functions: []riffle.Function{riffle.Aggregate[geomean, float64, float64]("geomean")}}))
	defer e.Close()

	const query = "SELECT geomean(4 ^ range) FROM range(3) [LAST 2 ROWS EVERY 1 ROW]"
	for mean, err := range riffle.Query[float64](context.Background(), e, query) {
		fmt.Printf("%.1f\n", orDie(mean, err))
	}
	// Output:
	// 1.0
	// 2.0
	// 8.0
}

func ExampleEngine_DB() {
	db := orDie(sql.Open("riffle", "")) // or e.DB(), for an engine that is open already
	defer db.Close()
	orDie(db.Exec("CREATE TABLE visits (page TEXT, seen TIMESTAMP)"))
	orDie(db.Exec("INSERT INTO visits VALUES (?, ?)", "/docs", time.Date(2026, 3, 1, 9, 30, 0, 0, time.UTC)))

	var seen time.Time
	if err := db.QueryRow("SELECT max(seen) FROM visits WHERE page = ANY($1)", []string{"/", "/docs"}).Scan(&seen); err != nil {
		log.Fatal(err)
	}
	fmt.Println(seen)
	// Output: 2026-03-01 09:30:00 +0000 UTC
}
