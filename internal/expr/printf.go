package expr

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// placeholder is literal text and then, unless arg is 0, one formatted argument.
type placeholder struct {
	before           string
	arg              int
	verb             byte // 0 for the value's own text
	fill             string
	align            byte // '<', '>', '^', or '=' to fill after the sign; 0 for the default
	sign, group      byte
	width, precision int // precision is -1 if not given
}

// template binds printf or format, which differ only in how a format is read.
func template(parse func(r *formatReader, p *placeholder) bool) kernel {
	return planned(func(s *site) (*Expr, error) {
		for k, a := range s.args {
			if a.Type.Kind == batch.JSON {
				s.args[k], _ = Cast(s.env, a, batch.Text.Type(), false)
			}
		}
		compile := func(text string) ([]placeholder, error) { return compileTemplate(text, s.args, parse) }
		return compiledArg(s, 0, compile, func(get func(*call) []placeholder) kernel {
			return texts(func(c *call, buf []byte) []byte {
				for _, p := range get(c) {
					if buf = append(buf, p.before...); p.arg > 0 && len(buf) <= maxResult {
						buf = p.append(c, buf)
					}
				}
				return buf
			}).failing()
		})
	})
}

func compileTemplate(text string, args []*Expr, parse func(*formatReader, *placeholder) bool) (list []placeholder, err error) {
	for r := (formatReader{rest: text}); r.rest != ""; {
		p := placeholder{fill: " ", precision: -1}
		switch ok := parse(&r, &p); {
		case !ok:
			return nil, fmt.Errorf("the format '%s' has a bad placeholder, at or before byte %d", text, len(text)-len(r.rest)+1)
		case p.arg >= len(args):
			return nil, fmt.Errorf("the format '%s' needs more values than the %d given", text, len(args)-1)
		case p.arg > 0 && !p.takes(args[p.arg].Type.Kind):
			return nil, fmt.Errorf("the format '%s' has '%c' for value %d, which is %s; CAST converts a value", text, p.verb, p.arg, args[p.arg].Type)
		}
		list = append(list, p)
	}
	return list, nil
}

type formatReader struct {
	rest string
	used int // the arguments that were taken in turn
}

// take consumes and returns the next byte if it is one of these, or else returns 0.
func (r *formatReader) take(set string) (b byte) {
	if r.rest != "" && strings.IndexByte(set, r.rest[0]) >= 0 {
		b, r.rest = r.rest[0], r.rest[1:]
	}
	return b
}

// until consumes the text before any of these bytes.
func (r *formatReader) until(set string) (text string) {
	at := strings.IndexAny(r.rest+set, set)
	text, r.rest = r.rest[:at], r.rest[at:]
	return text
}

// number consumes up to six digits. It returns -1 if there are none.
func (r *formatReader) number() int {
	digits := min(len(r.rest)-len(strings.TrimLeft(r.rest, "0123456789")), 6)
	n, err := strconv.Atoi(r.rest[:digits])
	if r.rest = r.rest[digits:]; err != nil {
		return -1
	}
	return n
}

// tail reads what both kinds of placeholder end with.
func (r *formatReader) tail(p *placeholder) {
	p.width = r.number()
	p.group = cmp.Or(r.take(",_"), p.group)
	if r.take(".") != 0 {
		p.precision = max(r.number(), 0)
	}
	for r.take("lh") != 0 {
		continue
	}
	p.verb = r.take("sdicxXobfFeEgG")
	if p.arg == 0 {
		r.used++
		p.arg = r.used
	}
}

func parsePrintf(r *formatReader, p *placeholder) bool {
	if p.before = r.until("%"); r.take("%") == 0 {
		return true
	}
	if r.take("%") != 0 {
		p.before += "%"
		return true
	}
	if ahead := *r; ahead.number() > 0 && ahead.take("$") != 0 {
		p.arg = r.number()
		r.take("$")
	}
	for p.align = '>'; ; {
		switch flag := r.take("-+ 0,"); flag {
		case '-':
			p.align, p.fill = '<', " "
		case '0':
			if p.align != '<' {
				p.align, p.fill = '=', "0"
			}
		case ',':
			p.group = flag
		case '+', ' ':
			p.sign = flag
		default:
			r.tail(p)
			return p.verb != 0
		}
	}
}

func parseBraces(r *formatReader, p *placeholder) bool {
	p.before = r.until("{}")
	brace := r.take("{}")
	switch {
	case brace == 0:
		return true
	case r.take(string(brace)) != 0:
		p.before += string(brace)
		return true
	}
	if p.arg = r.number() + 1; r.take(":") != 0 {
		if _, size := utf8.DecodeRuneInString(r.rest); size < len(r.rest) && r.rest[0] != '}' && strings.IndexByte("<>^", r.rest[size]) >= 0 {
			p.fill, r.rest = r.rest[:size], r.rest[size:]
		}
		p.align, p.sign = r.take("<>^"), r.take("+ ")
		if r.take("0") != 0 {
			p.align, p.fill = '=', "0"
		}
	}
	r.tail(p)
	return brace == '{' && r.take("}") != 0
}

func (p *placeholder) takes(kind batch.Kind) bool {
	switch p.verb {
	case 0, 's':
		return true
	case 'f', 'F', 'e', 'E', 'g', 'G':
		return kind.Numeric()
	}
	return kind == batch.Int || kind == batch.Bool
}

func (p *placeholder) append(c *call, buf []byte) []byte {
	v := c.args[p.arg]
	c.buf = p.appendValue(c.buf[:0], c, v)
	text, align, sign := c.buf, cmp.Or(p.align, '<'), byte(0)
	if v.Type.Kind.Numeric() && p.verb != 'c' {
		if align, sign = cmp.Or(p.align, '>'), p.sign; text[0] == '-' {
			sign, text = '-', text[1:]
		}
		for at := len(text) - len(bytes.TrimLeft(text, "0123456789")) - 3; p.group != 0 && at > 0; at -= 3 {
			text = slices.Insert(text, at, p.group)
		}
	} else if p.precision >= 0 {
		text = text[:offsetOf(text, int64(p.precision))]
	}
	missing := int64(p.width-utf8.RuneCount(text)) - bit(sign != 0)
	left := missing * bit(align != '<') / (1 + bit(align == '^'))
	if sign != 0 && align == '=' {
		buf, sign = append(buf, sign), 0
	}
	if buf = c.repeat(buf, []byte(p.fill), left); sign != 0 {
		buf = append(buf, sign)
	}
	return c.repeat(append(buf, text...), []byte(p.fill), missing-left)
}

func (p *placeholder) appendValue(buf []byte, c *call, v *batch.Vector) []byte {
	verb := p.verb | ' ' // in lower case
	if p.verb == 0 && p.precision >= 0 && v.Type.Kind.Numeric() {
		verb = 'g'
	}
	switch verb {
	case 'c':
		return utf8.AppendRune(buf, rune(v.Ints[c.i]))
	case 'f', 'e', 'g':
		x, precision := numberAt(v, c.i), p.precision
		if precision < 0 {
			precision = 6
		}
		if math.Abs(x) <= math.MaxFloat64 {
			return p.cased(strconv.AppendFloat(buf, x, verb, precision, 64))
		}
	case 'd', 'i', 'x', 'o', 'b':
		base := [...]int{10, 10, 16, 8, 2}[strings.IndexByte("dixob", verb)]
		return p.cased(strconv.AppendInt(buf, v.Ints[c.i], base))
	}
	return format.AppendText(buf, v, c.i, c.zone)
}

func (p *placeholder) cased(text []byte) []byte {
	if p.verb >= 'A' && p.verb <= 'Z' {
		return appendCased(text[:0], text, 'a', unicode.ToUpper)
	}
	return text
}

// numberAt returns row i of a numeric vector as a float64.
func numberAt(v *batch.Vector, i int) float64 {
	if v.Type.Kind == batch.Float {
		return v.Floats[i]
	}
	return float64(v.Ints[i]) / float64(batch.Pow10(int(v.Type.Scale)))
}
