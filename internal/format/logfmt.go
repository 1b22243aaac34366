package format

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/batch"
)

// pairParser reads logfmt: key=value, key="quoted value" or a bare key, which is true.
type pairParser struct {
	wanted []string
	whole  bool // a key that is no column makes a Misfit
	keys   map[string]*pairKey
	first  pairKey // stands before each line's first key
}

type pairKey struct {
	name  string
	cell  int // or -1
	novel bool
	next  *pairKey // the key that followed it last time
}

func (p *pairParser) key(d *Decoder, name []byte) *pairKey {
	if key := p.keys[string(name)]; key != nil {
		return key
	}
	if len(p.keys) > 4*maxKeys {
		p.keys, p.first.next, d.novel = map[string]*pairKey{}, nil, nil
	}
	key := &pairKey{name: string(name)}
	if d.schema.Declared() {
		key.cell = IndexName(p.wanted, key.name)
	} else if key.cell, key.novel = slices.Index(p.wanted, key.name), d.schema.index(key.name) < 0; key.novel {
		d.novel = append(d.novel, key.name)
	}
	p.keys[key.name] = key
	return key
}

func (p *pairParser) parse(d *Decoder, cells []batch.Span, from, to int) string {
	if cause := eachPair(d.data[:to], from, nil); cause != "" { // first, so that the words of other lines become no columns
		return cause
	}
	previous := &p.first
	return eachPair(d.data[:to], from, func(name []byte, start, end int) {
		key := previous.next
		if key == nil || key.name != string(name) {
			key = p.key(d, name)
			previous.next = key
		}
		if previous = key; key.cell >= 0 {
			cells[key.cell] = d.pairValue(start, end)
		} else if key.novel && p.whole {
			d.novelKey(d.lineAt(from), name)
		}
	})
}

// eachPair calls visit, unless it is nil, with each key of line[at:] and where its value is
// written, or -1 if it has none. It returns what is wrong with the line.
func eachPair(line []byte, at int, visit func(name []byte, from, to int)) (cause string) {
	pairs := 0
	for at < len(line) {
		if line[at] <= ' ' {
			at++
			continue
		}
		start := at
		for at < len(line) && line[at] > ' ' && line[at] != '=' && line[at] != '"' {
			at++
		}
		name, from := line[start:at], -1
		if len(name) == 0 || at < len(line) && line[at] == '"' {
			return "expected key=value, but found " + excerpt(line[start:])
		}
		if at < len(line) && line[at] == '=' {
			from, at, pairs = at+1, at+1, pairs+1
			if at < len(line) && line[at] == '"' {
				if at = closingQuote(line, at+1) + 1; at == 0 {
					return fmt.Sprintf("the quote that opens the value of %s is never closed", excerpt(name))
				}
			} else {
				for at < len(line) && line[at] > ' ' {
					at++
				}
			}
		}
		if visit != nil {
			visit(name, from, at)
		}
	}
	if pairs == 0 {
		return "the line has no key=value"
	}
	return ""
}

// closingQuote returns the first quote in line from an offset on that no backslash escapes, or -1.
func closingQuote(line []byte, from int) int {
	for at := from; ; at++ {
		n := bytes.IndexByte(line[at:], '"')
		if at += n; n < 0 {
			return -1
		}
		slashes := 0
		for at-slashes > from && line[at-slashes-1] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return at
		}
	}
}

// pairValue returns the cell of a value. An escape that means nothing is kept as it is.
func (d *Decoder) pairValue(from, to int) batch.Span {
	text := "true"
	switch {
	case from < 0:
	case from == to:
		return absent
	case d.data[from] != '"':
		return cellOf(from, to)
	case bytes.IndexByte(d.data[from:to], '\\') < 0:
		return cellOf(from+1, to-1)
	default:
		var err error
		if text, err = strconv.Unquote(string(d.data[from:to])); err != nil || !utf8.ValidString(text) {
			return cellOf(from+1, to-1)
		}
	}
	start := len(d.data)
	d.data = append(batch.Reserve(d.data, len(text)+Slack), text...)
	return cellOf(start, len(d.data))
}

// isLogfmt reports whether a line is two pairs or more and nothing else, with keys that are plain names.
func isLogfmt(line []byte) bool {
	pairs, plain := 0, true
	cause := eachPair(line, 0, func(name []byte, from, _ int) {
		pairs, plain = pairs+1, plain && from >= 0 && !bytes.ContainsAny(name, ",;|:{[")
	})
	return cause == "" && plain && pairs > 1
}
