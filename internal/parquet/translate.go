package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/riffledb/riffle/internal/batch"
)

const widerType = "the option types can make the column DOUBLE or TEXT"

// translate is finish for values that no vector holds as they are.
func (v *values) translate(dst *batch.Vector, n *node) error {
	data, le := v.data, binary.LittleEndian
	if v.dictionary != nil {
		data = v.dictionary
	}
	dst.Reset(len(v.ints) + len(v.spans))
	var text []byte
	for i, x := range v.ints {
		switch {
		case n.meaning == decimal:
			dst.SetText(i, scaledText(big.NewInt(x), n.scale))
		case n.stored == batch.Text:
			text = strconv.AppendUint(text[:0], uint64(x), 10)
			dst.SetText(i, text)
		case x < 0:
			return fmt.Errorf("%d is too large for a BIGINT; %s", uint64(x), widerType)
		default:
			dst.Ints[i] = x
		}
	}
	for i, s := range v.spans {
		switch b := data[s.Off():s.End()]; {
		case n.meaning == uuid:
			text = fmt.Appendf(text[:0], "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
			dst.SetText(i, text)
		case n.meaning == half:
			dst.Floats[i] = halfValue(le.Uint16(b))
		case n.meaning == interval:
			part := func(i int) int64 { return int64(int32(le.Uint32(b[4*i:]))) }
			dst.SetPeriod(i, batch.Period{Months: part(0), Days: part(1), Micros: int64(le.Uint32(b[8:])) * 1000})
		case n.stored == batch.Text:
			x := new(big.Int).SetBytes(b)
			if len(b) > 0 && b[0] >= 0x80 {
				x.Sub(x, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
			}
			dst.SetText(i, scaledText(x, n.scale))
		default:
			var fits bool
			if dst.Ints[i], fits = smallDecimal(b); !fits {
				return fmt.Errorf("a decimal has more than %d digits; %s", batch.MaxDigits, widerType)
			}
		}
	}
	return nil
}

// smallDecimal reads a big-endian number in two's complement.
func smallDecimal(b []byte) (x int64, fits bool) {
	if len(b) > 0 && b[0] >= 0x80 {
		x = -1
	}
	for _, c := range b {
		if x>>55 != x>>63 {
			return 0, false
		}
		x = x<<8 | int64(c)
	}
	limit := batch.Pow10(batch.MaxDigits)
	return x, -limit < x && x < limit
}

func scaledText(x *big.Int, scale int) []byte {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return []byte(new(big.Rat).SetFrac(x, unit).FloatString(scale))
}

func halfValue(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}
