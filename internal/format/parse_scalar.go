package format

import (
	"bytes"
	"encoding/hex"
)

func parseBoolText(s []byte) (int64, bool) {
	var lower [len("false")]byte
	if len(s) > len(lower) {
		return 0, false
	}
	for i, c := range s {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		lower[i] = c
	}
	switch string(lower[:len(s)]) {
	case "true", "t", "yes", "y", "1":
		return 1, true
	case "false", "f", "no", "n", "0":
		return 0, true
	}
	return 0, false
}

// appendParsedBytes appends a BYTEA, in whose text \xAB stands for one byte.
func appendParsedBytes(buf, s []byte) ([]byte, bool) {
	for {
		plain, escape, found := bytes.Cut(s, []byte{'\\'})
		if buf = append(buf, plain...); !found {
			return buf, true
		}
		if len(escape) < 3 || escape[0] != 'x' {
			return nil, false
		}
		var err error
		if buf, err = hex.AppendDecode(buf, escape[1:3]); err != nil {
			return nil, false
		}
		s = escape[3:]
	}
}
