package format

import (
	"fmt"
	"math"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// Encoder writes rows as lines of text. It remembers the text of recent values,
// so each goroutine needs its own.
type Encoder struct {
	// OmitLastZero makes JSONL leave out the last field, a BIGINT that is not the
	// only one, from the rows where it is 0.
	OmitLastZero bool

	dialect dialect
	zone    *time.Location
	header  []byte
	columns []encodedColumn
	lineEnd shortText
	numbers numberTexts
	scratch []byte
}

// dialect is what sets one output format apart.
type dialect struct {
	json, baskets bool
	delimiter     byte
}

// encodedColumn is the state of one column of the output.
type encodedColumn struct {
	index  int
	lead   []byte    // what precedes each value: a delimiter, a key
	short  shortText // lead, if it fits
	method encodeMethod
	vector *batch.Vector // of the current batch
	recent *recentTexts
	times  timestampWriter
	list   listWriter
}

// encodeMethod is how a column's values become text.
type encodeMethod uint8

const (
	encodeAny      encodeMethod = iota
	encodeInt                   // quicker to write than to look up
	encodeRecalled              // other values held in Ints
	encodeFloat
	encodeText
	encodeTextList
	encodeIntList
)

// NewEncoder returns an encoder of rows with these fields, which shows timestamps
// in zone. The formats are:
//
//   - csv and tsv, quoted as in RFC 4180. NULL is nothing, and empty text is "".
//   - jsonl, an object a line.
//   - baskets, the elements of the only array among the fields, between spaces.
func NewEncoder(name string, fields []batch.Field, zone *time.Location) (*Encoder, error) {
	e := &Encoder{zone: zone, lineEnd: shortTextOf("\n")}
	switch name {
	case "csv":
		e.dialect.delimiter = ','
	case "tsv":
		e.dialect.delimiter = '\t'
	case "jsonl":
		e.dialect, e.lineEnd = dialect{json: true, delimiter: ','}, shortTextOf("}\n")
		if len(fields) == 0 {
			e.lineEnd = shortTextOf("{}\n")
		}
	case "baskets":
		e.dialect = dialect{baskets: true, delimiter: ' '}
	default:
		return nil, fmt.Errorf("cannot write the format %q; use csv, tsv, jsonl or baskets", name)
	}
	for i, f := range fields {
		if !e.dialect.baskets || f.Type.Kind == batch.Array {
			e.addColumn(i, f)
		}
	}
	if e.dialect.baskets && len(e.columns) != 1 {
		return nil, fmt.Errorf("the baskets format writes one array column, and these rows have %d; use csv or jsonl", len(e.columns))
	}
	return e, nil
}

func (e *Encoder) addColumn(index int, f batch.Field) {
	c := encodedColumn{index: index, method: methodFor(f.Type)}
	if len(e.columns) > 0 {
		c.lead = []byte{e.dialect.delimiter}
	} else if e.dialect.json {
		c.lead = []byte{'{'}
	}
	if e.dialect.json {
		c.lead = append(appendJSONString(c.lead, []byte(f.Name)), ':')
	} else if !e.dialect.baskets {
		e.header = appendDelimited(append(e.header, c.lead...), []byte(f.Name), e.dialect.delimiter)
	}
	c.short = shortTextOf(string(c.lead))
	switch c.method {
	case encodeRecalled, encodeFloat:
		c.recent, c.times.clock.zone = new(recentTexts), e.zone
	case encodeTextList, encodeIntList:
		c.list = newListWriter(e.dialect, c.method == encodeTextList)
	}
	e.columns = append(e.columns, c)
}

func methodFor(t batch.Type) encodeMethod {
	switch {
	case t.Kind == batch.Int:
		return encodeInt
	case t.Kind == batch.Float:
		return encodeFloat
	case t.Kind == batch.Text:
		return encodeText
	case t.Kind == batch.Array && t.Elem.Kind == batch.Text:
		return encodeTextList
	case t.Kind == batch.Array && t.Elem.Kind == batch.Int:
		return encodeIntList
	case t.Kind != batch.Null && t.Kind.Layout() == batch.InInts:
		return encodeRecalled
	}
	return encodeAny
}

// Header appends the line of column names, if the format has one.
func (e *Encoder) Header(buf []byte) []byte {
	if e.header == nil {
		return buf
	}
	return append(append(buf, e.header...), '\n')
}

// Append appends a line for each row of b, whatever its Diff. It may overwrite
// all the spare capacity of buf.
func (e *Encoder) Append(buf []byte, b *batch.Batch) []byte {
	for k := range e.columns {
		c := &e.columns[k]
		if c.vector = b.Cols[c.index]; c.method == encodeTextList {
			c.list.inspect(c.vector, b.Len)
		}
	}
	var optional []int64
	if last := len(e.columns) - 1; e.OmitLastZero && e.dialect.json && last > 0 {
		optional = e.columns[last].vector.Ints
	}
	for i := range b.Len {
		columns := e.columns
		if last := len(columns) - 1; i < len(optional) && optional[i] == 0 && !columns[last].vector.IsNull(i) {
			columns = columns[:last]
		}
		for k := range columns {
			c := &columns[k]
			if cap(buf)-len(buf) < 3*shortTextSize {
				buf = batch.Reserve(buf, 3*shortTextSize)
			}
			if len(c.lead) == c.short.len() {
				buf = c.short.put(buf)
			} else {
				buf = batch.Reserve(append(buf, c.lead...), 2*shortTextSize)
			}
			v, method := c.vector, c.method
			if v.IsNull(i) {
				method = encodeAny
			}
			var key uint64
			switch method {
			case encodeInt:
				buf = appendIntText(buf, v.Ints[i])
				continue
			case encodeText:
				buf = e.appendString(buf, v.Text(i))
				continue
			case encodeTextList:
				buf = e.appendTextList(buf, c, i)
				continue
			case encodeIntList:
				buf = e.appendIntList(buf, c, i)
				continue
			case encodeRecalled:
				key = uint64(v.Ints[i])
			case encodeFloat:
				key = math.Float64bits(v.Floats[i])
			default:
				buf = e.appendAny(buf, v, i)
				continue
			}
			if slot := c.recent.slot(key); slot.key == key && slot.text.len() > 0 {
				buf = slot.text.put(buf)
			} else {
				start := len(buf)
				buf = e.appendScalar(buf, c, i)
				slot.key = key
				slot.text.set(buf[start:])
			}
		}
		buf = appendWord(buf, e.lineEnd.word(), e.lineEnd.len())
	}
	return buf
}

// appendScalar appends a value held in Ints or Floats, which CSV never quotes.
func (e *Encoder) appendScalar(buf []byte, c *encodedColumn, i int) []byte {
	switch v := c.vector; {
	case v.Type.Kind == batch.Timestamp && e.dialect.json:
		return append(c.times.append(append(buf, '"'), v.Ints[i]), '"')
	case v.Type.Kind == batch.Timestamp:
		return c.times.append(buf, v.Ints[i])
	case e.dialect.json:
		return AppendJSON(buf, v, i, e.zone)
	default:
		return AppendText(buf, v, i, e.zone)
	}
}

func (e *Encoder) appendString(buf, s []byte) []byte {
	if e.dialect.json {
		return appendJSONString(buf, s)
	}
	return appendDelimited(buf, s, e.dialect.delimiter)
}

// appendAny appends any value. The other methods are quicker ways to the same text.
func (e *Encoder) appendAny(buf []byte, v *batch.Vector, i int) []byte {
	switch {
	case e.dialect.json:
		return AppendJSON(buf, v, i, e.zone)
	case v.IsNull(i) || v.Type.Kind == batch.Null:
		return buf
	case e.dialect.baskets:
		return appendBasket(buf, v, i, e.zone)
	}
	e.scratch = AppendText(e.scratch[:0], v, i, e.zone)
	return appendDelimited(buf, e.scratch, e.dialect.delimiter)
}
