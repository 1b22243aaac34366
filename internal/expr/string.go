package expr

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/riffledb/riffle/internal/regex"
)

func stringFunctions() []function {
	size := ints(func(c *call) int64 { return int64(c.span(0).Len()) })
	concat := texts(func(c *call, buf []byte) []byte {
		for k := range c.args {
			if !c.isNull(k) {
				buf = append(buf, c.text(k)...)
			}
		}
		return buf
	})
	trim := func(name, where string, left, right bool) function {
		return def(name, name+"(s[, characters])", "s without spaces, or any of the characters, at "+where+".",
			on("TEXT, TEXT? -> TEXT", views(func(c *call, s []byte) []byte { return trimText(c, s, left, right) })))
	}
	return []function{
		def("length,len,char_length,character_length", "length(s)", "The number of characters.",
			on("TEXT -> BIGINT", ints(func(c *call) int64 { return int64(countCharacters(c.text(0))) })), on("BYTEA -> BIGINT", size)),
		def("strlen,octet_length", "strlen(s)", "The number of bytes.", on("TEXT -> BIGINT", size), on("BYTEA -> BIGINT", size)),
		def("bit_length", "bit_length(s)", "The number of bits.",
			on("TEXT -> BIGINT", ints(func(c *call) int64 { return 8 * int64(c.span(0).Len()) }))),
		def("lower,lcase", "lower(s)", "s in lower case.", on("TEXT -> TEXT", changeCase('A', unicode.ToLower))),
		def("upper,ucase", "upper(s)", "s in upper case.", on("TEXT -> TEXT", changeCase('a', unicode.ToUpper))),
		def("||", "s || t", "s followed by t; NULL if either is NULL.",
			on("STRING, STRING -> TEXT", concat), on("BYTEA, BYTEA -> BYTEA", concat)),
		def("concat", "concat(x, ...)", "The values as text, one after another, skipping NULLs.", on("STRING... -> TEXT", concat.withNulls())),
		def("concat_ws", "concat_ws(separator, x, ...)", "Like concat, with a separator between the values.",
			on("TEXT, STRING... -> TEXT", texts(concatSeparated).withNulls())),
		def("substring,substr", "substring(s, start[, length])", "The characters from start, counted from 1, or from the end if negative.",
			on("TEXT, BIGINT, BIGINT? -> TEXT", views(substring))),
		def("left", "left(s, n)", "The first n characters, or all but the last -n.",
			on("TEXT, BIGINT -> TEXT", views(func(c *call, s []byte) []byte { return s[:boundary(s, c.int(1))] }))),
		def("right", "right(s, n)", "The last n characters, or all but the first -n.",
			on("TEXT, BIGINT -> TEXT", views(func(c *call, s []byte) []byte {
				if c.int(1) == 0 {
					return nil
				}
				return s[boundary(s, -clampSize(c.int(1))):]
			}))),
		trim("trim", "both ends", true, true), trim("ltrim", "the start", true, false), trim("rtrim", "the end", false, true),
		def("lpad", "lpad(s, n[, fill])", "s cut or filled on the left to n characters.", on("TEXT, BIGINT, TEXT? -> TEXT", pad(true))),
		def("rpad", "rpad(s, n[, fill])", "s cut or filled on the right to n characters.", on("TEXT, BIGINT, TEXT? -> TEXT", pad(false))),
		def("replace", "replace(s, old, new)", "s with every old replaced.", on("TEXT, TEXT, TEXT -> TEXT", texts(replace).failing())),
		def("translate", "translate(s, from, to)", "s with each character of from replaced by the one at its place in to, or dropped.",
			on("TEXT, TEXT, TEXT -> TEXT", texts(translate))),
		def("reverse", "reverse(s)", "The characters in reverse order.",
			on("TEXT -> TEXT", texts(func(c *call, buf []byte) []byte {
				s := c.text(0)
				if isASCII(s) {
					buf = append(buf, s...)
					slices.Reverse(buf[len(buf)-len(s):])
					return buf
				}
				for len(s) > 0 {
					_, size := utf8.DecodeLastRune(s)
					buf, s = append(buf, s[len(s)-size:]...), s[:len(s)-size]
				}
				return buf
			}))),
		def("repeat", "repeat(s, n)", "s, n times.",
			on("TEXT, BIGINT -> TEXT", texts(func(c *call, buf []byte) []byte { return c.repeat(buf, c.text(0), c.int(1)) }).failing())),
		def("split_part", "split_part(s, separator, n)", "Part n of s, from 1, or from the end if negative; empty if there is none.",
			on("TEXT, TEXT, BIGINT -> TEXT", views(splitPart))),
		def("string_split,str_split,string_to_array,split", "string_split(s, separator)", "The parts of s between separators.",
			on("TEXT, TEXT -> TEXT[]", splits(func(c *call, s []byte) {
				for more := true; more; {
					var part []byte
					part, s, more = cutPart(s, c.text(1))
					c.addPart(part)
				}
			}))),
		def("ascii,unicode,ord", "ascii(s)", "The code point of the first character, or 0 if there is none.",
			on("TEXT -> BIGINT", ints(func(c *call) int64 {
				r, size := utf8.DecodeRune(c.text(0))
				return int64(r) * bit(size > 0)
			}))),
		def("chr", "chr(n)", "The character with code point n.",
			on("BIGINT -> TEXT", texts(func(c *call, buf []byte) []byte {
				r := rune(c.int(0))
				if int64(r) != c.int(0) || !utf8.ValidRune(r) {
					c.refuse("is not a Unicode character")
				}
				return utf8.AppendRune(buf, r)
			}).failing())),
		def("nfc_normalize", "nfc_normalize(s)", "s in Unicode's composed normal form.",
			on("TEXT -> TEXT", unlessASCII(func(c *call, buf []byte) []byte {
				c.buf = norm.NFC.Append(c.buf[:0], c.text(0)...)
				return append(buf, c.buf...)
			}))),
		def("strip_accents", "strip_accents(s)", "s without accents and other combining marks.",
			on("TEXT -> TEXT", unlessASCII(func(c *call, buf []byte) []byte {
				c.buf = norm.NFD.Append(c.buf[:0], c.text(0)...)
				return append(buf, norm.NFC.Bytes(bytes.Map(dropMark, c.buf))...)
			}))),
	}
}

func dropMark(r rune) rune {
	if unicode.IsMark(r) {
		return -1
	}
	return r
}

// changeCase flips the case of the 26 ASCII letters from first, and maps the rest.
func changeCase(first byte, change func(rune) rune) kernel {
	return texts(func(c *call, buf []byte) []byte { return appendCased(buf, c.text(0), first, change) })
}

func appendCased(buf, s []byte, first byte, change func(rune) rune) []byte {
	for {
		plain := asciiPrefix(s)
		buf = append(buf, s[:plain]...)
		if flipCase(buf[len(buf)-plain:], first); plain == len(s) {
			return buf
		}
		r, size := utf8.DecodeRune(s[plain:])
		buf, s = utf8.AppendRune(buf, change(r)), s[plain+size:]
	}
}

// flipCase changes the 26 letters from first, in ASCII.
func flipCase(s []byte, first byte) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	if len(s) < 8 {
		for i, b := range s {
			s[i] = b ^ byte(bit(b-first < 26))<<5
		}
		return
	}
	// Adding these to eight bytes sets the top bit of each that is at least
	// first, and of each that is past the last letter.
	reached, passed := ones*uint64(0x80-first), ones*uint64(0x80-first-26)
	flipped := func(word uint64) uint64 { return word ^ (word+reached)&^(word+passed)&tops>>2 }
	end := s[len(s)-8:]
	last := flipped(binary.LittleEndian.Uint64(end))
	for ; len(s) > 8; s = s[8:] {
		binary.LittleEndian.PutUint64(s, flipped(binary.LittleEndian.Uint64(s)))
	}
	binary.LittleEndian.PutUint64(end, last)
}

func concatSeparated(c *call, buf []byte) []byte {
	if c.isNull(0) {
		c.null()
		return buf
	}
	var separator []byte
	for k := 1; k < len(c.args); k++ {
		if !c.isNull(k) {
			buf, separator = append(append(buf, separator...), c.text(k)...), c.text(0)
		}
	}
	return buf
}

// clampSize brings a position or a length to where sums of them cannot overflow.
func clampSize(n int64) int64 { return min(max(n, -1<<60), 1<<60) }

func substring(c *call, s []byte) []byte {
	from := clampSize(c.int(1)) - 1
	if from < -1 {
		from += int64(countCharacters(s)) + 1
	}
	to := from + clampSize(c.intOr(2, 1<<62))
	from, to = max(min(from, to), 0), max(from, to, 0)
	if len(c.args) == 2 {
		return s[offsetOf(s, from):]
	}
	s = s[offsetOf(s, from):]
	return s[:offsetOf(s, to-from)]
}

func trimText(c *call, s []byte, left, right bool) []byte {
	drop := func(r rune) bool {
		if len(c.args) > 1 {
			return bytes.ContainsRune(c.text(1), r)
		}
		return r == ' ' || r >= utf8.RuneSelf && unicode.Is(unicode.Zs, r)
	}
	if left {
		s = bytes.TrimLeftFunc(s, drop)
	}
	if right {
		s = bytes.TrimRightFunc(s, drop)
	}
	return s
}

func (c *call) repeat(buf, s []byte, n int64) []byte {
	if n <= 0 || len(s) == 0 || !c.fits(n, len(s)) {
		return buf
	}
	buf = slices.Grow(buf, int(n)*len(s))
	for range n {
		buf = append(buf, s...)
	}
	return buf
}

func pad(left bool) kernel {
	space := []byte{' '}
	return texts(func(c *call, buf []byte) []byte {
		s, fill := c.text(0), space
		if len(c.args) > 2 {
			fill = c.text(2)
		}
		missing := clampSize(c.int(1)) - int64(countCharacters(s))
		if missing <= 0 {
			return append(buf, s[:offsetOf(s, c.int(1))]...)
		}
		width := int64(countCharacters(fill))
		if width == 0 {
			c.refuse("has nothing to fill with")
			return buf
		}
		if !left {
			buf, s = append(buf, s...), nil
		}
		buf = append(c.repeat(buf, fill, missing/width), fill[:offsetOf(fill, missing%width)]...)
		return append(buf, s...)
	}).failing()
}

func replace(c *call, buf []byte) []byte {
	s, old, with := c.text(0), c.text(1), c.text(2)
	for len(old) > 0 && len(buf) <= maxResult {
		at := regex.Index(s, old)
		if at < 0 {
			break
		}
		buf, s = append(append(buf, s[:at]...), with...), s[at+len(old):]
	}
	return append(buf, s...)
}

// unlessASCII is texts for a function that leaves ASCII as it is.
func unlessASCII(f func(c *call, buf []byte) []byte) kernel {
	return texts(func(c *call, buf []byte) []byte {
		if s := c.text(0); isASCII(s) {
			return append(buf, s...)
		}
		return f(c, buf)
	})
}
