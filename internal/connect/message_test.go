package connect

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// script is a link that gives one delivery after another, and then ends the scan.
type script struct {
	deliveries [][]string
	end        context.CancelFunc // nil while the columns are being learnt
}

func (*script) Position() []byte { return nil }
func (*script) Close() error     { return nil }

func (s *script) Receive(ctx context.Context, _ Times) (d Delivery, err error) {
	if len(s.deliveries) == 0 {
		if s.end != nil {
			s.end()
		}
		<-ctx.Done()
		return d, ctx.Err()
	}
	for _, m := range s.deliveries[0] {
		d.Messages = append(d.Messages, []byte(m))
	}
	s.deliveries, d.Place = s.deliveries[1:], func(i int) string { return fmt.Sprint("message ", i) }
	return d, nil
}

func readMessages(opts Options, deliveries ...[]string) (*contents, error) {
	link := &script{deliveries: deliveries}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	origin := Origin{Name: "o", Connect: func(context.Context, []byte) (Link, error) { return link, nil }}
	source, err := OpenMessages(origin, opts, Env{Context: ctx})
	if err != nil {
		return nil, err
	}
	var columns []int
	var fields []string
	for i, f := range source.Info().Fields {
		columns, fields = append(columns, i), append(fields, f.Name+" "+f.Type.String())
	}
	link.end = cancel
	scan, err := source.Scan(ctx, columns)
	if err != nil {
		return nil, err
	}
	c := &contents{fields: strings.Join(fields, ", ")}
	for r := scan.Reader(); r.Claim() == nil; {
		c.add(r.Decode())
		settled, _ := r.Settle()
		c.rejects = append(c.rejects, settled.Rejects...)
	}
	return c, scan.Close()
}

func TestMessagesAreFramed(t *testing.T) {
	declared := Options{"columns": "k TEXT, n BIGINT"}
	for _, c := range []struct {
		opts       Options
		deliveries [][]string
		want       string
		rejected   []int // messages
	}{
		{nil, [][]string{{"{\r\n \"n\": 1\r\n}\r\n", `[{"n":2}, {"n":3}]`, "", `{"n":`, "{\"n\":4}\n{\"n\":5}"}}, "n BIGINT: 1; 2; 3; 4; 5", []int{3}},
		{nil, [][]string{{"junk", "\ufeff" + `{"n":1}`, `{"n":2}`}}, "n BIGINT: 1; 2", []int{0}},
		{nil, [][]string{{"a,b", "c,d"}}, "column0 TEXT, column1 TEXT: a|b; c|d", nil},
		{Options{"header": true}, [][]string{{"k;n\na;1\nb;2", "k;n\nc;3\n"}}, "k TEXT, n BIGINT: a|1; b|2; c|3", nil},
		{declared, [][]string{{"\"a\nb\",1", `"open,2`, "c,3", "d,x"}}, "k TEXT, n BIGINT: a\nb|1; c|3", []int{1, 3}},
		{declared, [][]string{{"junk"}, {"PK\x03\x04"}, {`{"k":"a","n":1}`}, {"b,2"}}, "k TEXT, n BIGINT: a|1", []int{0, 0, 0}},
		{declared, [][]string{{`{"k":"a"}`, `{"other":1}`, `{}`, `{"n":2,"other":1}`}}, "k TEXT, n BIGINT: a|NULL; NULL|2", []int{1, 2}},
		{Options{"columns": "k TEXT", "encoding": "windows-1252"}, [][]string{{"caf\xe9"}}, "k TEXT: café", nil},
		{nil, [][]string{{"k=a n=1", `n=2 k="b c"`}, {`k="open`, "k=e n=3"}}, "k TEXT, n BIGINT: a|1; b c|2; e|3", []int{0}},
		{declared, [][]string{{"n=1 k=a other=2"}, {"n=2 k=b\nn=3 k=c"}}, "k TEXT, n BIGINT: a|1; b|2; c|3", nil},
		{Options{"format": "lines"}, [][]string{{`{"a":1}`, "b\nc"}}, `line TEXT: {"a":1}; b; c`, nil},
		{Options{"pattern": `(?<k>\w) took (?<n>\d+)`}, [][]string{{"a took 1"}, {"junk", "b took 2"}}, "k TEXT, n BIGINT: a|1; b|2", []int{0}},
		{Options{"log_format": `$status "$http_host"`}, [][]string{{`200 "a"`, "junk", `404 "-"`}}, "status BIGINT, http_host TEXT: 200|a; 404|NULL", []int{1}},
		{Options{"columns": "path TEXT, status BIGINT"}, [][]string{{`192.0.2.9 - - [01/Mar/2026:10:00:02 +0100] "GET /gone HTTP/1.1" 404 -`}}, "path TEXT, status BIGINT: /gone|404", nil},
	} {
		got, err := readMessages(c.opts, c.deliveries...)
		if err != nil || got.String() != c.want || !slices.EqualFunc(got.rejects, c.rejected, func(r Reject, i int) bool {
			return strings.HasPrefix(r.Reason.Error(), fmt.Sprint("o: message ", i))
		}) {
			t.Errorf("%q gave %s, %v; want %s", c.deliveries, got, err, c.want)
		}
	}
}

func TestTypesMustNameAColumnOfTheMessages(t *testing.T) {
	_, err := readMessages(Options{"header": true, "types": "prise DOUBLE"}, []string{"k,price\na,1"})
	if err == nil || !strings.Contains(err.Error(), `there is no column "prise"`) {
		t.Errorf("got %v", err)
	}
}

// Whatever one message holds, the next is read.
func FuzzMessages(f *testing.F) {
	for _, seed := range []string{`"`, "a,\"b\n", `[{"k":"a"},[`, "{\n}", "\ufeff", "\r", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, message string) {
		for _, good := range []string{"last,1", `{"k":"last","n":1}`} {
			got, err := readMessages(Options{"columns": "k TEXT, n BIGINT"}, []string{good}, []string{message, good})
			if err != nil || len(got.rows) < 2 || got.rows[len(got.rows)-1] != "last|1" {
				t.Fatalf("got %v, %v", got, err)
			}
		}
	})
}
