package expr

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"math"
	"strconv"
	"unicode"
	"unicode/utf8"
)

func encodingFunctions() []function {
	ofBytes := func(f func(buf, s []byte) []byte) []overload {
		k := texts(func(c *call, buf []byte) []byte { return f(buf, c.text(0)) })
		return []overload{on("TEXT -> TEXT", k), on("BYTEA -> TEXT", k)}
	}
	toBytes := func(name string, decode func(buf, s []byte) ([]byte, error)) overload {
		return on("TEXT -> BYTEA", texts(func(c *call, buf []byte) []byte {
			buf, err := decode(buf, c.text(0))
			if err != nil {
				c.refuse("was not given valid " + name)
			}
			return buf
		}).failing())
	}
	inBase := func(base int) overload {
		return on("BIGINT -> TEXT", texts(func(c *call, buf []byte) []byte { return c.appendDigits(buf, base, 0) }))
	}
	return []function{
		def("printf", "printf(format, x, ...)", "The values put in a format as C does it, with %s, %d, %5.2f, %x, %e, %g and %,d.",
			on("TEXT, ANY...? -> TEXT", template(parsePrintf))),
		def("format", "format(format, x, ...)", "The values put in a format with {}, {0}, {:.2f}, {:>8} and {:,}.",
			on("TEXT, ANY...? -> TEXT", template(parseBraces))),
		def("format_bytes,formatreadablesize", "format_bytes(n)", "A size such as 1.5 MiB.", on("BIGINT -> TEXT", texts(appendSize))),
		def("bar", "bar(x, min, max[, width])", "A bar for a chart, as long as x is far from min; width is 80 unless given.",
			on("DOUBLE, DOUBLE, DOUBLE, BIGINT? -> TEXT", texts(appendBar).failing())),
		def("md5", "md5(s)", "The MD5 digest, in hexadecimal.",
			ofBytes(func(buf, s []byte) []byte { sum := md5.Sum(s); return hex.AppendEncode(buf, sum[:]) })...),
		def("sha1", "sha1(s)", "The SHA-1 digest, in hexadecimal.",
			ofBytes(func(buf, s []byte) []byte { sum := sha1.Sum(s); return hex.AppendEncode(buf, sum[:]) })...),
		def("sha256", "sha256(s)", "The SHA-256 digest, in hexadecimal.",
			ofBytes(func(buf, s []byte) []byte { sum := sha256.Sum256(s); return hex.AppendEncode(buf, sum[:]) })...),
		def("hex,to_hex", "hex(x)", "A number, or the bytes of a text, in hexadecimal.",
			append(ofBytes(func(buf, s []byte) []byte {
				for _, b := range s {
					buf = appendHexByte(buf, b)
				}
				return buf
			}), inBase(16))...),
		def("unhex,from_hex", "unhex(s)", "The bytes that hexadecimal text stands for.", toBytes("hexadecimal", hex.AppendDecode)),
		def("bin,to_binary", "bin(n)", "A number in binary.", inBase(2)),
		def("to_base", "to_base(n, base[, digits])", "A number in a base from 2 to 36, with at least so many digits.",
			on("BIGINT, BIGINT, BIGINT? -> TEXT", texts(func(c *call, buf []byte) []byte {
				if c.int(0) < 0 || c.int(1) < 2 || c.int(1) > 36 {
					c.refuse("needs a number that is not negative, and a base from 2 to 36")
					return buf
				}
				return c.appendDigits(buf, int(c.int(1)), clampSize(c.intOr(2, 0)))
			}).failing())),
		def("base64,to_base64", "base64(b)", "Bytes in Base64.", ofBytes(base64.StdEncoding.AppendEncode)...),
		def("from_base64", "from_base64(s)", "The bytes that Base64 text stands for.", toBytes("Base64", base64.StdEncoding.AppendDecode)),
		def("encode", "encode(s)", "The UTF-8 bytes of a text.", on("TEXT -> BYTEA", views(func(_ *call, s []byte) []byte { return s }))),
		def("decode", "decode(b)", "The text that UTF-8 bytes spell.",
			on("BYTEA -> TEXT", views(func(c *call, s []byte) []byte {
				if !utf8.Valid(s) {
					c.refuse("was not given valid UTF-8")
				}
				return s
			}).failing())),
		def("url_encode", "url_encode(s)", "s with %XX for every byte that a URL reserves.",
			on("TEXT -> TEXT", texts(func(c *call, buf []byte) []byte {
				for _, b := range c.text(0) {
					if (b|' ')-'a' < 26 || b-'0' < 10 || b == '-' || b == '_' || b == '.' || b == '~' {
						buf = append(buf, b)
					} else {
						buf = appendHexByte(append(buf, '%'), b)
					}
				}
				return buf
			}))),
		def("url_decode", "url_decode(s)", "s with each %XX decoded; any other % stays.", on("TEXT -> TEXT", texts(urlDecode).failing())),
	}
}

func appendHexByte(buf []byte, b byte) []byte {
	const digits = "0123456789ABCDEF"
	return append(buf, digits[b>>4], digits[b&15])
}

// appendDigits writes the first argument, unsigned and in upper case.
func (c *call) appendDigits(buf []byte, base int, width int64) []byte {
	c.buf = strconv.AppendUint(c.buf[:0], uint64(c.int(0)), base)
	return appendCased(c.repeat(buf, []byte{'0'}, width-int64(len(c.buf))), c.buf, 'a', unicode.ToUpper)
}

func urlDecode(c *call, buf []byte) []byte {
	start := len(buf)
	for s := c.text(0); len(s) > 0; {
		if s[0] == '%' && len(s) >= 3 {
			if decoded, err := hex.AppendDecode(buf, s[1:3]); err == nil {
				buf, s = decoded, s[3:]
				continue
			}
		}
		buf, s = append(buf, s[0]), s[1:]
	}
	if !utf8.Valid(buf[start:]) {
		c.refuse("is not valid UTF-8")
	}
	return buf
}

func appendSize(c *call, buf []byte) []byte {
	size, power := float64(c.int(0)), 0
	for ; math.Abs(size) >= 1024 && power < 5; power++ {
		size /= 1024
	}
	if power > 0 {
		buf = strconv.AppendFloat(buf, math.Trunc(size*10)/10, 'f', 1, 64)
		return append(buf, ' ', "KMGTP"[power-1], 'i', 'B')
	}
	if buf = append(strconv.AppendInt(buf, c.int(0), 10), " byte"...); math.Abs(size) != 1 {
		buf = append(buf, 's')
	}
	return buf
}

func appendBar(c *call, buf []byte) []byte {
	width := c.intOr(3, 80)
	if width < 1 || width > 1000 {
		c.refuse("needs a width from 1 to 1000")
		return buf
	}
	var eighths int64
	if share := (c.float(0) - c.float(1)) / (c.float(2) - c.float(1)); share > 0 {
		eighths = int64(min(share, 1) * float64(8*width))
	}
	for ; width > 0; width, eighths = width-1, eighths-8 {
		if eighths > 0 {
			buf = utf8.AppendRune(buf, '█'+rune(max(8-eighths, 0))) // the narrower blocks follow the full one
		} else {
			buf = append(buf, ' ')
		}
	}
	return buf
}
