package expr

import (
	"bytes"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/batch"
)

// translation is what translate does to each ASCII character, while its arguments stay the same.
type translation struct {
	from, to []byte
	ascii    [utf8.RuneSelf]byte // an ASCII character, or unknown or dropped
}

const unknown, dropped = 0, utf8.RuneSelf

func translate(c *call, buf []byte) []byte {
	t, from, to := state[translation](c), c.text(1), c.text(2)
	if !bytes.Equal(from, t.from) || !bytes.Equal(to, t.to) {
		*t = translation{from: append(t.from[:0], from...), to: append(t.to[:0], to...)}
	}
	for s := c.text(0); len(s) > 0; {
		buf = batch.Reserve(buf, len(s))
		room, n, i := buf[len(buf):len(buf)+len(s)], 0, 0
		for ; i < len(s) && s[i] < utf8.RuneSelf; i++ {
			b := t.ascii[s[i]]
			if b == unknown {
				break
			}
			room[n], n = b, n+int(bit(b != dropped))
		}
		if buf, s = buf[:len(buf)+n], s[i:]; len(s) == 0 {
			break
		}
		char := s[:offsetOf(s, 1)]
		with := char
		if at := bytes.Index(from, char); at >= 0 {
			with = to[offsetOf(to, int64(countCharacters(from[:at]))):]
			with = with[:offsetOf(with, 1)]
		}
		switch {
		case char[0] >= utf8.RuneSelf:
		case len(with) == 0:
			t.ascii[char[0]] = dropped
		case with[0] < utf8.RuneSelf:
			t.ascii[char[0]] = with[0]
		}
		buf, s = append(buf, with...), s[len(char):]
	}
	return buf
}
