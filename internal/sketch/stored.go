package sketch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/riffledb/riffle/internal/batch"
)

// Stored is a sketch whose bytes say what it is: an *HLL, a *Theta, a *Linear, a
// *Quantiles or a *Wavelet.
type Stored interface {
	// AppendTo adds the bytes that Parse reads.
	AppendTo(b []byte) []byte
}

// Counter is a Stored sketch of the number of distinct values.
type Counter interface {
	Stored
	Distinct() Interval[float64]
}

// The formats that are not those of DataSketches are "rf", a letter for the kind, a
// version, the body, and a CRC-32 of all that. In both, the third byte is the kind.
const (
	magic                                    = "rf"
	frequencyKind, quantileKind, waveletKind = 'f', 'q', 'w'
	version                                  = 1
)

var errCorrupt = errors.New("the sketch is cut short or corrupt")

func seal(b []byte, kind byte, body func(e *batch.Encoder)) []byte {
	e := batch.Encoder{Buf: append(append(b, magic...), kind, version)}
	body(&e)
	return binary.LittleEndian.AppendUint32(e.Buf, crc32.ChecksumIEEE(e.Buf[len(b):]))
}

// AppendTo implements Stored.
func (s *Quantiles) AppendTo(b []byte) []byte { return seal(b, quantileKind, s.Encode) }

// AppendTo implements Stored.
func (s *Linear) AppendTo(b []byte) []byte {
	return seal(b, frequencyKind, func(e *batch.Encoder) {
		depth := int64(s.grid.Depth)
		if s.grid.Signed {
			depth = -depth
		}
		e.Int(depth)
		e.Int(int64(s.grid.Width))
		e.Bytes([]byte(s.grid.Domain))
		s.Encode(e)
	})
}

func decodeLinear(d *batch.Decoder) *Linear {
	depth, width := d.Int(), d.Int()
	g, err := newGrid(max(float64(depth), -float64(depth)), float64(width), depth < 0)
	if err != nil || depth == 0 || width < 1 {
		d.Fail()
	}
	g.Domain = string(d.Bytes())
	s := NewLinear(g)
	s.Decode(d)
	return &s
}

// AppendTo implements Stored.
func (w *Wavelet) AppendTo(b []byte) []byte {
	return seal(b, waveletKind, func(e *batch.Encoder) {
		e.Int(w.Length)
		e.Float(w.mean)
		e.Float(w.distance)
		encodeTerms(e, w.Terms)
	})
}

// Parse reads a stored sketch, and keeps no part of b.
func Parse(b []byte) (Stored, error) {
	const shortest = 8
	ours := bytes.HasPrefix(b, []byte(magic))
	switch {
	case !ours && (len(b) < 3 || b[2] != hllFamily && b[2] != thetaFamily):
		return nil, errors.New("the value is not a sketch")
	case len(b) < shortest:
		return nil, errCorrupt
	case b[2] == hllFamily:
		return orNil(parseHLL(b))
	case b[2] == thetaFamily:
		return orNil(parseTheta(b))
	}
	end := len(b) - 4
	if crc32.ChecksumIEEE(b[:end]) != binary.LittleEndian.Uint32(b[end:]) {
		return nil, errCorrupt
	}
	var s Stored
	d := &batch.Decoder{Buf: b[4:end]}
	switch kind := [2]byte(b[2:]); kind {
	case [2]byte{frequencyKind, version}:
		s = decodeLinear(d)
	case [2]byte{quantileKind, version}:
		q := new(Quantiles)
		q.Decode(d)
		q.makeRoom()
		s = q
	case [2]byte{waveletKind, version}:
		w := &Wavelet{Length: d.Int(), mean: d.Float(), distance: d.Float()}
		w.Terms, s = decodeTerms(d, w.Length), w
	default:
		return nil, fmt.Errorf("the sketch is of kind %q and version %d, which needs a newer riffle", kind[0], kind[1])
	}
	if d.Err != nil || len(d.Buf) > 0 {
		return nil, errCorrupt
	}
	return s, nil
}

func orNil[T Stored](s T, err error) (Stored, error) {
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Describe names the kind of a sketch, for a message.
func Describe(s Stored) string {
	switch s.(type) {
	case *HLL:
		return "an HLL sketch"
	case *Theta:
		return "a theta sketch"
	case *Linear:
		return "a frequency sketch"
	case *Quantiles:
		return "a quantile sketch"
	}
	return "a wavelet"
}

// Union merges sketches of one kind, as Parse gives them.
type Union struct {
	// Sketch is nil until one is added.
	Sketch Stored
}

// Add merges in a sketch, which it leaves unchanged. Stored theta sketches do not
// say how large they may grow, so the union keeps as many hashes as the largest of
// them, or as the default accuracy takes.
func (u *Union) Add(s Stored) error {
	switch s := s.(type) {
	case *HLL:
		return join(u, s, HLL{lgK: s.lgK})
	case *Theta:
		empty, _ := NewTheta(DefaultAccuracy())
		return join(u, s, empty)
	case *Linear:
		return join(u, s, Linear{grid: s.grid})
	case *Quantiles:
		return join(u, s, Quantiles{room: s.room, maxShift: s.maxShift})
	case *Wavelet:
		return errors.New("stored wavelets cannot be merged; take one wavelet of the whole series")
	}
	return nil
}

func join[T any, P interface {
	*T
	Stored
	Merge(*T) error
}](u *Union, s P, empty T) error {
	if u.Sketch == nil {
		u.Sketch = P(&empty)
	}
	sum, ok := u.Sketch.(P)
	if !ok {
		return fmt.Errorf("%s cannot be merged with %s; build them with the same function and method", Describe(u.Sketch), Describe(s))
	}
	return sum.Merge(s)
}

// Merge adds the sketches of another union.
func (u *Union) Merge(from *Union) error { return u.Add(from.Sketch) }

// Bytes returns the memory held.
func (u *Union) Bytes() int {
	if s, ok := u.Sketch.(interface{ Bytes() int }); ok {
		return sizeOf[Union]() + s.Bytes()
	}
	return sizeOf[Union]()
}

// Encode writes the union.
func (u *Union) Encode(e *batch.Encoder) {
	var b []byte
	if u.Sketch != nil {
		b = u.Sketch.AppendTo(nil)
	}
	e.Bytes(b)
}

// Decode reads what Encode wrote into an empty union.
func (u *Union) Decode(d *batch.Decoder) {
	if b := d.Bytes(); len(b) > 0 {
		if s, err := Parse(b); err != nil || u.Add(s) != nil {
			d.Fail()
		}
	}
}
