package expr

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

// Number returns a numeric literal: a BIGINT if it is whole, a DECIMAL if it has
// a point, and a DOUBLE if it has an exponent or too many digits for those.
func Number(text string) (*Expr, error) {
	whole, fraction, pointed := strings.Cut(text, ".")
	x, err := strconv.ParseInt(whole+fraction, 10, 64)
	limit := batch.Pow10(batch.MaxDigits)
	e := intConst(x)
	switch {
	case err == nil && !pointed:
	case err == nil && len(fraction) <= batch.MaxDigits && -limit < x && x < limit:
		e.Type = batch.DecimalOf(len(fraction))
	default:
		f, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return nil, fmt.Errorf("%s is not a number that a DOUBLE can hold", text)
		}
		e = Const(batch.Float.Type(), f)
	}
	e.Literal = text
	return e, nil
}

// String returns a string literal. It is TEXT unless its context wants another type.
func String(text string) *Expr {
	e := Const(batch.Text.Type(), text)
	e.Literal = text
	return e
}
