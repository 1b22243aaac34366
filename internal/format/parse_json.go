package format

import (
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/riffledb/riffle/internal/batch"
)

// setJSON makes JSON text row i of a JSON, array or row vector.
func (p *valueParser) setJSON(v *batch.Vector, i int, s []byte) bool {
	if !IsJSON(s) {
		return false
	}
	if v.Type.Kind == batch.JSON {
		v.SetText(i, s)
		return true
	}
	var d *jx.Decoder
	if last := len(p.decoders) - 1; last >= 0 {
		d, p.decoders = p.decoders[last], p.decoders[:last]
	} else {
		d = new(jx.Decoder)
	}
	defer func() { p.decoders = append(p.decoders, d) }()

	switch d.ResetBytes(s); {
	case d.Next() == jx.Null:
		v.SetNull(i)
	case v.Type.Kind == batch.Array:
		return p.setArray(v, i, d)
	default:
		return p.setRow(v, i, d)
	}
	return true
}

func (p *valueParser) setArray(v *batch.Vector, i int, d *jx.Decoder) bool {
	elems, err := d.ArrIter()
	if err != nil {
		return false
	}
	first := v.Elem.Len()
	for n := first; elems.Next(); n++ {
		if v.Elem.Grow(n + 1); !p.setMember(v.Elem, n, d) {
			return false
		}
	}
	v.Spans[i] = batch.SpanOf(first, v.Elem.Len()-first)
	return true
}

// setRow reads an object. A field that it lacks is NULL, and other keys are ignored.
func (p *valueParser) setRow(v *batch.Vector, i int, d *jx.Decoder) bool {
	members, err := d.ObjIter()
	if err != nil {
		return false
	}
	for _, f := range v.Fields {
		f.SetNull(i)
	}
	for members.Next() {
		key := string(members.Key())
		k := slices.IndexFunc(v.Type.Fields, func(f batch.Field) bool { return f.Name == key })
		if k < 0 {
			k = slices.IndexFunc(v.Type.Fields, func(f batch.Field) bool { return strings.EqualFold(f.Name, key) })
			if k < 0 || !v.Fields[k].Nulls[i] {
				if d.Skip() != nil {
					return false
				}
				continue
			}
		}
		if v.Fields[k].Nulls[i] = false; !p.setMember(v.Fields[k], i, d) {
			return false
		}
	}
	return true
}

// setMember converts d's next value: a string by its contents, unless JSON is
// wanted, and anything else by its JSON text.
func (p *valueParser) setMember(v *batch.Vector, i int, d *jx.Decoder) bool {
	next := d.Next()
	if next == jx.String && v.Type.Kind != batch.JSON {
		s, err := d.StrBytes()
		return err == nil && p.set(v, i, s)
	}
	raw, err := d.Raw()
	if next == jx.Null {
		v.SetNull(i)
		return err == nil
	}
	return err == nil && p.set(v, i, raw)
}
