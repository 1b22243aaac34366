package sql

import (
	"math/big"
	"strconv"
	"strings"
)

// unit is a unit of time.
type unit struct {
	name string // singular, in lower case
	one  Length
}

// units has the longest first.
var units = [...]unit{
	{"year", Length{Months: 12}},
	{"quarter", Length{Months: 3}},
	{"month", Length{Months: 1}},
	{"week", Length{Days: 7, Weeks: true}},
	{"day", Length{Days: 1}},
	{"hour", Length{Micros: 3600e6}},
	{"minute", Length{Micros: 60e6}},
	{"second", Length{Micros: 1e6}},
	{"millisecond", Length{Micros: 1e3}},
	{"microsecond", Length{Micros: 1}},
}

const (
	microsPerDay = 86400e6
	// The longest lengths leave room to add them to any time or row number.
	maxYears = 10_000
	maxRows  = 1e18
)

// findUnit looks up a unit by its singular or its plural.
func findUnit(word string) (unit, bool) {
	word = strings.TrimSuffix(word, "s")
	for _, u := range &units {
		if u.name == word {
			return u, true
		}
	}
	return unit{}, false
}

func unitWords() []string {
	var words []string
	for _, u := range &units {
		words = append(words, u.name+"s", u.name)
	}
	return words
}

// amount returns whichever field of l is set.
func (l Length) amount() int64 { return l.Rows + l.Months + l.Days + l.Micros }

// times multiplies a unit's length by the number n, exactly.
func (l Length) times(n *Literal) (Length, *Error) {
	field, name, most := &l.Micros, "microseconds", float64(maxYears*366*microsPerDay)
	switch {
	case l.Rows > 0:
		field, name, most = &l.Rows, "rows", maxRows
	case l.Months > 0:
		field, name, most = &l.Months, "months", maxYears*12
	case l.Days > 0:
		field, most = &l.Days, maxYears*366
	}
	// A rough value comes first, since an exact 1e999999 is costly. Out of
	// range it is infinite, which is too long like any other.
	switch rough, _ := strconv.ParseFloat(n.Text, 64); {
	case rough <= 0:
		return l, Errorf(n, "a window's size, slide or gap must be more than zero")
	case rough*float64(*field) > most:
		return l, Errorf(n, "this is too long for a window").Hintf("SINCE START covers every row")
	}
	exact, ok := new(big.Rat).SetString(n.Text)
	if ok && !exact.Mul(exact, big.NewRat(*field, 1)).IsInt() && l.Days > 0 {
		l, field = Length{}, &l.Micros
		exact.Mul(exact, big.NewRat(microsPerDay, 1))
	}
	if !ok || !exact.IsInt() {
		return l, Errorf(n, "this does not come to a whole number of %s", name)
	}
	*field = exact.Num().Int64()
	return l, nil
}

// inUnits returns l as a count of the longest unit that divides it.
func (l Length) inUnits() (count int64, name string) {
	for _, u := range &units {
		alike := (u.one.Months > 0) == (l.Months > 0) && (u.one.Micros > 0) == (l.Micros > 0) && u.one.Weeks == l.Weeks
		if l.Rows == 0 && alike && l.amount()%u.one.amount() == 0 {
			return l.amount() / u.one.amount(), u.name
		}
	}
	return l.Rows, "row"
}
