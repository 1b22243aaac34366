package db_test

import (
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/db"
)

func TestPushesGoByNamesAndGuessNothing(t *testing.T) {
	b := open(t, db.Options{})
	for _, c := range []struct {
		body, stored, refused string
		options               connect.Options
	}{
		{body: `{"A": 1, "other": 2}`, stored: "1,"},
		{body: `{"a": null}`, stored: ","},
		{body: strings.Repeat(`{"a": 1}`+"\n", 999) + `{"other": 1}`, refused: "line 1000: the record has none of the keys a, b"},
		{body: strings.Repeat(`{"other": 1}`+"\n", 999), refused: "line 1: the record has none"},
		{body: `{}`, refused: "none of the keys"},
		{body: "b\nx\n", stored: ",x"},
		{body: "other,B,a\n0,x,1\n", stored: "1,x"},
		{body: "b;a\nx;1\n", stored: "1,x"},
		{body: "1,x;y\n", stored: "1,x;y"},
		{body: "1\tx\n", stored: "1,x"},
		{body: "1,b\n", stored: "1,b", options: connect.Options{"header": false}},
		{body: "1,b\n2,c\n", refused: `line 1: the header has "1" and lacks "a"`},
		{body: "a,c\n1,x\n", refused: `has "c" and lacks "b"`},
		{body: "c,d\n1,x\n", refused: `has "c" and lacks "a"`, options: connect.Options{"header": true}},
		{body: "oops,x\n1,y\n", refused: `line 1, column 1 (a): "oops"`},
		{body: "0\na,b\n1,x\n2,y\n", refused: "line 1"},
		{body: "[1,2]", refused: "line 1"},
	} {
		b.run(`CREATE OR REPLACE STREAM s (a BIGINT, b TEXT)`)
		_, err := b.Push(t.Context(), "s", strings.NewReader(c.body), c.options, "")
		if (err != nil) != (c.refused != "") || err != nil && !strings.Contains(err.Error(), c.refused) {
			t.Errorf("%.40q: got error %v, want %q", c.body, err, c.refused)
		}
		if got := strings.TrimPrefix(strings.TrimPrefix(b.run(`FROM s`), "a,b"), " | "); got != c.stored {
			t.Errorf("%.40q: stored %q, want %q", c.body, got, c.stored)
		}
	}
}

func TestAPushNamesTheRowThatLacksAValue(t *testing.T) {
	b := open(t, db.Options{})
	b.run(`CREATE STREAM s (a BIGINT, b TEXT NOT NULL)`)
	_, err := b.Push(t.Context(), "s", strings.NewReader(strings.Repeat("1,x\n", 50000)+"2,\n"), nil, "")
	if err == nil || !strings.Contains(err.Error(), "row 50001: column b cannot be NULL") {
		t.Fatalf("got %v", err)
	}
}
