package expr

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// moment is what the fields of a time format are read from.
type moment struct {
	day    time.Time // as civil gives it
	micros int64     // since midnight
	offset int64
	zone   *time.Location
}

// timeField is literal text and then one specifier, unless verb is 0.
type timeField struct {
	before   string
	verb     byte
	unpadded bool
}

// timeFormat is a strftime format with its shorthands written out.
type timeFormat []timeField

const timeVerbs = "aAbBdfgGHIjmMnpSuUVwWyYzZ"

func compileTimeFormat(text string) (fields timeFormat, err error) {
	for r := (formatReader{rest: text}); r.rest != ""; {
		f := timeField{before: r.until("%")}
		if r.take("%") != 0 {
			f.unpadded = r.take("-") != 0
			switch f.verb = r.take(timeVerbs + "%cFhTxX"); f.verb {
			case 0:
				return nil, fmt.Errorf("the time format '%s' has an unknown specifier; a %% must be followed by one of %scFhTxX%%", text, timeVerbs)
			case '%':
				f.before, f.verb = f.before+"%", 0
			case 'h':
				f.verb = 'b'
			case 'c':
				r.rest, f.verb = "%F %T"+r.rest, 0
			case 'F', 'x':
				r.rest, f.verb = "%Y-%m-%d"+r.rest, 0
			case 'T', 'X':
				r.rest, f.verb = "%H:%M:%S"+r.rest, 0
			}
		}
		fields = append(fields, f)
	}
	return fields, nil
}

// grain returns a length of time within which the format's text cannot change,
// so long as the zone's offset does not.
func (fields timeFormat) grain() int64 {
	grain := batch.Day
	for _, f := range fields {
		if at := strings.IndexByte("HIpMSgfn", f.verb); at >= 0 {
			grain = min(grain, [...]int64{batch.Hour, batch.Hour, batch.Hour, batch.Minute, batch.Second, 1000, 1, 1}[at])
		}
	}
	return grain
}

// strftime formats argument t by argument at. With a constant format, a run of
// rows that must give the same text shares it.
func strftime(t, at int) kernel {
	return planned(func(s *site) (*Expr, error) {
		constant := isConst(s.args[at])
		return compiledArg(s, at, compileTimeFormat, func(get func(*call) timeFormat) kernel {
			return whole(func(c *call) {
				var span batch.Span
				var from, to, offset, grain int64
				for out := c.out; c.next(); out.Spans[c.i] = span {
					local := c.local(c.int(t))
					if constant && from <= local && local < to && c.offset == offset {
						continue
					}
					fields, start := get(c), len(out.Data)
					m := moment{civil(floorDiv(local, batch.Day)), floorMod(local, batch.Day), c.offset, c.zone}
					for _, f := range fields {
						out.Data = f.append(append(out.Data, f.before...), &m)
					}
					if grain == 0 {
						grain = fields.grain()
					}
					if c.fits(0, 0) {
						span, from, offset = batch.SpanOf(start, len(out.Data)-start), local-floorMod(local, grain), c.offset
						to = from + grain
					}
				}
			})
		})
	})
}

func (f timeField) append(buf []byte, m *moment) []byte {
	switch f.verb {
	case 0:
		return buf
	case 'a':
		return append(buf, m.day.Weekday().String()[:3]...)
	case 'A':
		return append(buf, m.day.Weekday().String()...)
	case 'b':
		return append(buf, m.day.Month().String()[:3]...)
	case 'B':
		return append(buf, m.day.Month().String()...)
	case 'p':
		return append(buf, "AP"[m.micros/(12*batch.Hour)], 'M')
	case 'Z':
		return append(buf, m.zone.String()...)
	case 'z':
		minutes := max(m.offset, -m.offset) / batch.Minute
		if buf = appendPadded(append(buf, "+-"[bit(m.offset < 0)]), minutes/60, 2); minutes%60 != 0 {
			buf = appendPadded(append(buf, ':'), minutes%60, 2)
		}
		return buf
	}
	n, digits := m.number(f.verb)
	if f.unpadded {
		digits = 1
	}
	return appendPadded(buf, n, digits)
}

func (m *moment) number(verb byte) (n int64, digits int) {
	switch verb {
	case 'H':
		return m.micros / batch.Hour, 2
	case 'I':
		return (m.micros/batch.Hour+11)%12 + 1, 2
	case 'M':
		return m.micros / batch.Minute % 60, 2
	case 'S':
		return m.micros / batch.Second % 60, 2
	case 'g':
		return m.micros / 1000 % 1000, 3
	case 'f':
		return m.micros % batch.Second, 6
	case 'n':
		return m.micros % batch.Second * 1000, 9
	case 'Y':
		return int64(m.day.Year()), 4
	case 'y':
		return floorMod(int64(m.day.Year()), 100), 2
	case 'G':
		return int64(isoYear(m.day)), 4
	case 'm':
		return int64(m.day.Month()), 2
	case 'j':
		return int64(m.day.YearDay()), 3
	case 'u':
		return int64(isoWeekday(m.day)), 1
	case 'w':
		return int64(m.day.Weekday()), 1
	case 'V':
		return int64(isoWeek(m.day)), 2
	case 'U':
		return int64(m.day.YearDay()+6-int(m.day.Weekday())) / 7, 2
	case 'W':
		return int64(m.day.YearDay()+7-isoWeekday(m.day)) / 7, 2
	}
	return int64(m.day.Day()), 2
}

func appendPadded(buf []byte, n int64, digits int) []byte {
	if digits == 2 && 0 <= n && n < 100 {
		return append(buf, '0'+byte(n)/10, '0'+byte(n)%10)
	}
	for ; digits > 1 && n >= 0 && n < batch.Pow10(digits-1); digits-- {
		buf = append(buf, '0')
	}
	return strconv.AppendInt(buf, n, 10)
}

// forParsing spells the format as package format reads it.
func (fields timeFormat) forParsing() string {
	return join(fields, "", func(f timeField) string {
		text := strings.ReplaceAll(f.before, "%", "%%")
		switch f.verb {
		case 0:
			return text
		case 'g', 'n':
			return text + "%f"
		}
		return text + "%" + string(f.verb)
	})
}

func planStrptime(s *site) (*Expr, error) {
	formats, several := s.args[1].Value.([]any)
	if !several {
		formats = []any{s.args[1].Value}
	}
	tries := make([]*Expr, len(formats))
	for i, f := range formats {
		text, _ := f.(string)
		fields, err := compileTimeFormat(text)
		if err != nil {
			return nil, &ArgError{1, err.Error()}
		}
		if len(fields) == 0 {
			return nil, &ArgError{1, "the format of " + s.name + " must be a constant, and not empty"}
		}
		try := site{env: s.env, name: s.name, args: []*Expr{s.args[0], Const(batch.Text.Type(), text)}, result: s.result}
		if i < len(formats)-1 {
			try.name = "try_strptime"
		}
		parsing := format.Parsing{Zone: s.env.Zone, TimeFormat: fields.forParsing(), Lenient: try.name == "try_strptime"}
		tries[i] = try.call(kernel{fails: !parsing.Lenient, run: func(c *call) {
			if c.i = format.ParseColumn(c.out, c.args[0], parsing); c.i >= 0 && !parsing.Lenient {
				c.fail("%s does not fit the time format %s; try_strptime gives NULL for such a value", c.show(0), c.show(1))
			}
		}})
	}
	return Bind(s.env, "coalesce", append(tries, Const(s.result, nil))...)
}
