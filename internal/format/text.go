package format

import (
	"net/netip"
	"strconv"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// AppendText appends row i of v as a cast to TEXT shows it, which ParseColumn
// reads back. Arrays and rows are JSON text, timestamps are RFC 3339 in zone (nil
// is UTC), and NULL is nothing. It may overwrite the spare capacity of buf.
func AppendText(buf []byte, v *batch.Vector, i int, zone *time.Location) []byte {
	if v.IsNull(i) {
		return buf
	}
	switch v.Type.Kind {
	case batch.Bool:
		return strconv.AppendBool(buf, v.Ints[i] != 0)
	case batch.Int:
		return appendIntText(buf, v.Ints[i])
	case batch.Decimal:
		return appendDecimalText(buf, v.Ints[i], int(v.Type.Scale))
	case batch.Float:
		return appendFloatText(buf, v.Floats[i])
	case batch.Timestamp:
		w := timestampWriter{clock: zoneClock{zone: zone}}
		return w.append(buf, v.Ints[i])
	case batch.Date:
		return appendDateText(buf, v.Ints[i])
	case batch.Time:
		return appendClockText(buf, uint64(v.Ints[i]))
	case batch.Interval:
		return appendIntervalText(buf, v.Period(i))
	case batch.Text, batch.JSON:
		return append(buf, v.Text(i)...)
	case batch.Bytes:
		return appendBytesText(buf, v.Text(i))
	case batch.Inet:
		return appendInetText(buf, v.Text(i))
	case batch.Array, batch.Row:
		return AppendJSON(buf, v, i, zone)
	}
	return buf
}

const upperHexDigits = "0123456789ABCDEF"

// appendBytesText writes \xAB for quotes, backslashes and what is not printable ASCII.
func appendBytesText(buf, s []byte) []byte {
	for _, c := range s {
		if c < ' ' || c > '~' || c == '\\' || c == '"' || c == '\'' {
			buf = append(buf, '\\', 'x', upperHexDigits[c>>4], upperHexDigits[c&15])
		} else {
			buf = append(buf, c)
		}
	}
	return buf
}

// appendInetText leaves out the prefix length of a single host.
func appendInetText(buf, s []byte) []byte {
	if len(s) < 2 {
		return buf
	}
	addr, _ := netip.AddrFromSlice(s[1 : len(s)-1])
	buf = addr.AppendTo(buf)
	if length := int(s[len(s)-1]); length != addr.BitLen() {
		buf = appendIntText(append(buf, '/'), int64(length))
	}
	return buf
}
