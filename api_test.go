package riffle_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os/exec"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle"
)

func openEngine(t *testing.T, options riffle.Options, script string) *riffle.Engine {
	t.Helper()
	e, err := riffle.Open(options)
	if err == nil && script != "" {
		_, err = e.Exec(t.Context(), script)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func gathered[T any](t *testing.T, e *riffle.Engine, query string, args ...any) (rows []T, err error) {
	for row, err := range riffle.Query[T](t.Context(), e, query, args...) {
		if err != nil {
			return rows, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func expectRows(t *testing.T, e *riffle.Engine, want, query string, args ...any) {
	t.Helper()
	if rows, err := gathered[[]any](t, e, query, args...); fmt.Sprint(rows) != want || err != nil {
		t.Errorf("%s\n got %v, %v\nwant %s", query, rows, err, want)
	}
}

type stamped struct{ At time.Time }

type everything struct {
	stamped
	Flag    bool
	Small   int8
	UserID  uint64
	Ratio   float32
	Name    string `riffle:"label"`
	Price   string
	Raw     []byte
	Day     time.Time
	Wait    time.Duration
	Host    netip.Addr
	Net     netip.Prefix
	Doc     json.RawMessage
	Grid    [][]int
	Maybe   *string
	Ignored chan int `riffle:"-"`
}

func TestAPIValuesComeBack(t *testing.T) {
	e := openEngine(t, riffle.Options{}, `CREATE STREAM s ("at" TIMESTAMP, flag BOOLEAN, small BIGINT, user_id BIGINT, ratio DOUBLE, label TEXT,
		price DECIMAL(18,2), raw BYTEA, day DATE, wait INTERVAL, host INET, net INET, doc JSON, grid BIGINT[][], maybe TEXT, unset TEXT)`)
	rows := make([]everything, 20_000)
	for i := range rows {
		rows[i] = everything{
			stamped{time.UnixMicro(int64(i) * 1e9).UTC()}, i%2 == 0, int8(i), uint64(i), float32(i) / 4, fmt.Sprint("é", i), fmt.Sprintf("%d.50", i),
			[]byte{0, byte(i)}, time.Date(2020, 1, i, 0, 0, 0, 0, time.UTC), time.Duration(i) * time.Millisecond, netip.MustParseAddr("::1"),
			netip.MustParsePrefix("10.0.0.1/32"), json.RawMessage(`{"a":1}`), [][]int{{i}, {}}, nil, nil,
		}
		if i%3 == 0 {
			rows[i].Maybe = &rows[i].Name
		}
	}
	if err := riffle.Push(t.Context(), e, "s", rows); err != nil {
		t.Fatal(err)
	}
	if got, err := gathered[everything](t, e, "SELECT * EXCLUDE unset FROM s WHERE unset IS NULL"); err != nil || !reflect.DeepEqual(got, rows) {
		t.Errorf("got %d rows, %v: %+v", len(got), err, got[:min(1, len(got))])
	}
	r := rows[7]
	expectRows(t, e, "[[7 7.5 [[7] []] map[x:1]]]", `SELECT small, price, grid, ROW(x => 1) FROM s
		WHERE "at" = ? AND raw = ? AND wait = ? AND host = ? AND grid = ? AND label = ? AND maybe IS NOT DISTINCT FROM ? AND day = ?`,
		r.At, r.Raw, r.Wait, r.Host, r.Grid, r.Name, r.Maybe, "2020-01-07")
	expectRows(t, e, "[['); DROP STREAM s; -- <nil>]]", "SELECT $1, $2", "'); DROP STREAM s; --", nil)
}

type shout struct{ Word string }

func (s shout) Value() (driver.Value, error) {
	if s.Word == "" {
		return nil, errors.New("there is no word")
	}
	return strings.ToUpper(s.Word), nil
}

func TestAPIValuesOfDatabaseSQL(t *testing.T) {
	type row struct {
		Name sql.NullString
		At   sql.NullTime
		Ns   []sql.Null[int]
	}
	e := openEngine(t, riffle.Options{}, "CREATE STREAM s (name TEXT, at TIMESTAMP, ns BIGINT[])")
	rows := []row{{sql.NullString{String: "a", Valid: true}, sql.NullTime{Time: time.Unix(5, 0).UTC(), Valid: true}, []sql.Null[int]{{}, {V: 1, Valid: true}}},
		{Ns: []sql.Null[int]{}}}
	if err := riffle.Push(t.Context(), e, "s", rows); err != nil {
		t.Fatal(err)
	}
	expectRows(t, e, "[[a [<nil> 1]] [<nil> []]]", "SELECT name, ns FROM s")
	if got, err := gathered[*row](t, e, "FROM s"); err != nil || !reflect.DeepEqual(got, []*row{&rows[0], &rows[1]}) {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := gathered[*shout](t, e, "SELECT CASE WHEN name = 'a' THEN ROW(word) END AS r FROM (SELECT name, name AS word FROM s)"); err != nil || !reflect.DeepEqual(got, []*shout{{"a"}, nil}) {
		t.Errorf("a column of ROWs gives %v, %v", got, err)
	}
	expectRows(t, e, "[[a <nil> HO <nil>]]", "SELECT $1, $2, $3, $4", rows[0].Name, rows[1].Name, shout{"ho"}, (*shout)(nil))
	if _, err := e.Exec(t.Context(), "SELECT $1", shout{}); fmt.Sprint(err) != "parameter $1: there is no word" {
		t.Errorf("got %v", err)
	}
}

func TestAPIMistakes(t *testing.T) {
	e := openEngine(t, riffle.Options{}, "CREATE STREAM s (a BIGINT NOT NULL, j JSON)")
	ctx, ones := t.Context(), riffle.Col("a", []int64{1})
	second := func(_ any, err error) error { return err }
	type tree struct{ A *tree }
	for want, err := range map[string]error{
		"s has no column b":       e.PushColumns(ctx, "s", ones, riffle.Col("b", []int{1})),
		"a is given twice":        e.PushColumns(ctx, "s", ones, ones),
		"j has 0 values":          e.PushColumns(ctx, "s", ones, riffle.Col[string]("j", nil)),
		"is not JSON":             e.PushColumns(ctx, "s", ones, riffle.Col("j", []json.RawMessage{[]byte("{")})),
		"too large for BIGINT":    e.PushColumns(ctx, "s", riffle.Col("a", append(make([]uint64, 50_000), math.MaxUint64))),
		"cannot be NULL":          e.PushColumns(ctx, "s", riffle.Col("j", []string{"1"})),
		"holds itself":            riffle.Push(ctx, e, "s", []tree{{}}),
		"is not one":              riffle.Push(ctx, e, "s", []int{1}),
		"line 2, column 8: there": second(e.Exec(ctx, "SELECT 1;\nSELECT b FROM s")),
		"was given 2 values":      second(e.Exec(ctx, "SELECT $1", 1, 2)),
		"no SQL type stands for":  second(e.Exec(ctx, "SELECT $1", map[int]int{})),
		"NULL does not fit":       second(gathered[int](t, e, "SELECT NULL")),
		"300 does not fit":        second(gathered[int8](t, e, "SELECT 300")),
		"1.5 does not fit":        second(gathered[int](t, e, "SELECT 1.5")),
		"no field for the column": second(gathered[stamped](t, e, "SELECT 1 AS n")),
		"takes one column":        second(gathered[int](t, e, "SELECT 1, 2")),
		"there is no setting":     second(riffle.Open(riffle.Options{Settings: map[string]string{"x": "1"}})),
		`"sum" already`:           second(riffle.Open(riffle.Options{Functions: []riffle.Function{riffle.Aggregate[geomean, float64, float64]("SUM")}})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
	expectRows(t, e, "[[0]]", "SELECT count(*) FROM s")
}

// spelling joins its rows, so that any mistake in their order or number shows.
type spelling struct{ text []byte }

func (s *spelling) Add(word string)                { s.text = append(s.text, word...) }
func (s *spelling) Merge(other *spelling)          { s.text = append(s.text, other.text...) }
func (s *spelling) Result() string                 { return string(s.text) }
func (s *spelling) MarshalBinary() ([]byte, error) { return s.text, nil }
func (s *spelling) UnmarshalBinary(data []byte) error {
	s.text = append([]byte{}, data...)
	return nil
}

func ownFunctions() []riffle.Function {
	return []riffle.Function{riffle.Aggregate[spelling, string, string]("spell"), riffle.Scalar("letter", func(i int) (string, error) {
		if i < 0 {
			return "", errors.New("no letter is negative")
		}
		return "abcdefghij"[i : i+1], nil
	})}
}

func TestAPIFunctionsEqualTheBuiltInOnes(t *testing.T) {
	e := openEngine(t, riffle.Options{Functions: ownFunctions()}, `CREATE VIEW v AS
		SELECT range AS i, to_timestamp(range * range % 1000 + range * 3) AS ts, nullif(range * 7 % 11, 10) AS k FROM range(300)`)
	for _, query := range []string{
		"SELECT f(w) FROM v [LAST 50 ROWS EVERY 7 ROWS]",
		"SELECT i % 3 AS g, f(w ORDER BY i) FROM v [LAST 100 SECONDS EVERY 20 SECONDS] GROUP BY g ORDER BY g",
		"SELECT f(w ORDER BY i DESC) FILTER (i % 2 = 0) FROM v [SINCE START EVERY 100 ROWS]",
		"SELECT f(w) OVER (ORDER BY i ROWS 5 PRECEDING) FROM v ORDER BY i",
	} {
		own, err := gathered[[]any](t, e, strings.Replace(query, "f(w", "spell(letter(k)", 1))
		builtIn, _ := gathered[[]any](t, e, strings.Replace(query, "f(w", "string_agg(chr(97 + k), ''", 1))
		if want := strings.ReplaceAll(fmt.Sprint(builtIn), "<nil>", ""); err != nil || len(own) == 0 || fmt.Sprint(own) != want {
			t.Errorf("%s\n got %.300s, %v\nwant %.300s", query, fmt.Sprint(own), err, want)
		}
	}
	for query, want := range map[string]string{
		"SELECT letter(i - 1) FROM v": "letter: no letter is negative", "SELECT letter(i) FROM v": "out of range",
		"SELECT letter(1.5)": "expected BIGINT", "SELECT letter()": "takes (BIGINT)", "SELECT spell(i) FROM v": "spell(TEXT)",
	} {
		if _, err := gathered[any](t, e, query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q in it", query, err, want)
		}
	}
	if _, err := gathered[any](t, openEngine(t, riffle.Options{}, ""), "SELECT letter(1)"); err == nil {
		t.Error("one engine has another's function")
	}
}

func TestAPIOwnAggregateOutlivesTheProcess(t *testing.T) {
	options := riffle.Options{Dir: t.TempDir(), Functions: ownFunctions()}
	e := openEngine(t, options, `CREATE STREAM s (k BIGINT); CREATE TABLE t (k BIGINT);
		CREATE MATERIALIZED VIEW m AS SELECT spell(letter(k)) FROM s [LAST 4 ROWS EVERY 2 ROWS];
		CREATE MATERIALIZED VIEW n AS SELECT spell(letter(k) ORDER BY k) FROM t;
		INSERT INTO s FROM range(5); INSERT INTO t FROM range(5)`)
	expectRows(t, e, "[[abcd]]", "FROM m")
	if _, err := riffle.Open(options); err == nil {
		t.Error("a folder was opened twice")
	}
	_ = e.Close()
	if bare, err := riffle.Open(riffle.Options{Dir: options.Dir}); err == nil { // which must cost the views nothing
		_ = bare.Close()
	}
	options.Functions = ownFunctions()
	e = openEngine(t, options, "INSERT INTO s VALUES (9); DELETE FROM t WHERE k = 1")
	expectRows(t, e, "[[cdej]]", "FROM m")
	expectRows(t, e, "[[acde]]", "FROM n")
}

func TestAPISubscriptionsSeeEveryPush(t *testing.T) {
	e := openEngine(t, riffle.Options{}, "CREATE STREAM s (a BIGINT); CREATE MATERIALIZED VIEW m AS SELECT sum(a) AS total FROM s")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var pushers sync.WaitGroup
	defer pushers.Wait()
	for range 4 {
		pushers.Go(func() {
			for range 25 {
				if err := e.PushColumns(ctx, "s", riffle.Col("a", []int64{1, 2})); err != nil {
					t.Error(err)
				}
			}
		})
	}
	type change struct {
		Diff  int
		Total *int
	}
	total, last := 0, error(nil)
	for changes, err := range riffle.Subscribe[change](ctx, e, "m") {
		for _, c := range changes {
			if c.Total != nil {
				total += c.Diff * *c.Total
			}
		}
		if last = err; total == 300 && err == nil {
			pushers.Wait()
			_ = e.Close()
		}
	}
	if total != 300 || !errors.Is(last, riffle.ErrClosed) {
		t.Errorf("the total is %d, and the end %v", total, last)
	}
}

func TestAPIDriver(t *testing.T) {
	dir := t.TempDir()
	db := orDie(sql.Open("riffle", dir))
	orDie(db.Exec("CREATE TABLE t (id BIGINT PRIMARY KEY, price DECIMAL(18,2), tags TEXT[], note TEXT)"))
	insert := orDie(db.Prepare("INSERT INTO t VALUES (?, ?, ?, ?)"))
	for i := range 3 {
		orDie(insert.Exec(i, "0.10", []string{"a"}, sql.NullString{}))
	}
	if n := orDie(orDie(db.Exec("DELETE FROM t WHERE id < $1", 2)).RowsAffected()); n != 2 {
		t.Errorf("%d rows were deleted", n)
	}
	if _, err := db.Begin(); err == nil {
		t.Error("a transaction began")
	}
	if err := errors.Join(insert.Close(), db.Close()); err != nil {
		t.Fatal(err)
	}
	db = openEngine(t, riffle.Options{Dir: dir}, "").DB()
	defer db.Close() //nolint:errcheck // it leaves the engine open
	var id int
	var price, tags string
	var note sql.NullString
	if err := db.QueryRow("FROM t").Scan(&id, &price, &tags, &note); err != nil || id != 2 || price != "0.10" || tags != `["a"]` || note.Valid {
		t.Errorf("got %d, %s, %s, %v, %v", id, price, tags, note, err)
	}
	if err := db.QueryRow("FROM range(1000000000000)").Scan(&id); err != nil || id != 0 {
		t.Errorf("the first row of very many: %d, %v", id, err)
	}
}

func TestAPIBringsNoServer(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, unwanted := range []string{"internal/console", "internal/httpapi", "internal/pgwire", "internal/site", "internal/cli", "nats-server", "cobra"} {
		if strings.Contains(string(out), unwanted) {
			t.Errorf("the package imports %s", unwanted)
		}
	}
}
