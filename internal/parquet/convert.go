package parquet

import (
	"fmt"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// objects makes JSON objects of maps whose keys are text.
func objects(maps *batch.Vector, zone *time.Location) *batch.Vector {
	return written(batch.JSON, maps, func(buf []byte, row int) []byte {
		buf = append(buf, '{')
		for s, i := maps.Spans[row], 0; i < s.Len(); i++ {
			buf = append(buf, ","[:min(i, 1)]...)
			buf = append(format.AppendJSON(buf, maps.Elem.Fields[0], s.Off()+i, zone), ':')
			buf = format.AppendJSON(buf, maps.Elem.Fields[1], s.Off()+i, zone)
		}
		return append(buf, '}')
	})
}

func textOf(v *batch.Vector, zone *time.Location) *batch.Vector {
	return written(batch.Text, v, func(buf []byte, row int) []byte { return format.AppendText(buf, v, row, zone) })
}

// written returns a vector of what write appends for each row of v that is not NULL.
func written(kind batch.Kind, v *batch.Vector, write func(buf []byte, row int) []byte) *batch.Vector {
	text := batch.NewVector(kind.Type())
	text.Grow(v.Len())
	text.Nulls = append(text.Nulls, v.Nulls...)
	for row := range text.Spans {
		if start := len(text.Data); !v.IsNull(row) {
			text.Data = write(text.Data, row)
			text.Spans[row] = batch.SpanOf(start, len(text.Data)-start)
		}
	}
	text.Data = batch.Reserve(text.Data, format.Slack)
	return text
}

// convert sets dst to the values of src, which it may go on to share.
func convert(dst, src *batch.Vector, zone *time.Location) error {
	text := src
	switch from, to := src.Type.Kind, dst.Type.Kind; {
	case src.Type.Equal(dst.Type):
		*dst = *src
		return nil
	case from == batch.Int && to == batch.Float:
		dst.Reset(src.Len())
		for i, x := range src.Ints {
			dst.Floats[i] = float64(x)
		}
		dst.Nulls = append(dst.Nulls, src.Nulls...)
		return nil
	case from == batch.Bytes && to == batch.Text && allUTF8(src.Data, src.Spans): // older writers do not mark their text
	case from != batch.Text:
		text = textOf(src, zone)
	}
	if bad := format.ParseColumn(dst, text, format.Parsing{Zone: zone}); bad >= 0 {
		return fmt.Errorf("%.60q is not a valid %s", text.Text(bad), dst.Type)
	}
	return nil
}
