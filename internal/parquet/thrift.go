package parquet

import (
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// unmarshal decodes the start of data into v, and returns the bytes that took.
func unmarshal(data []byte, v any) (n int, err error) {
	r := &waryReader{BytesReader: new(thrift.CompactProtocol).NewReaderFromBytes(data), size: len(data)}
	if err := thrift.NewDecoder(r).Decode(v); err != nil {
		return 0, damaged(err)
	}
	return r.BytesRead(), nil
}

// waryReader refuses the lengths and the depths at which the decoder, which trusts them,
// would run out of memory or of stack.
type waryReader struct {
	thrift.BytesReader
	size int
	open []int32 // at each depth, the structs that have yet to end
}

var errMetadata = errors.New("its metadata is not Parquet's")

func (r *waryReader) enter(structs int32) error {
	const deepest = 64
	if r.open = append(r.open, structs); len(r.open) > deepest {
		return errMetadata
	}
	return nil
}

func (r *waryReader) ReadField() (thrift.Field, error) {
	f, err := r.BytesReader.ReadField()
	switch last := len(r.open) - 1; {
	case err != nil:
	case f.Type == thrift.STRUCT:
		err = r.enter(1)
	case f.Type == thrift.MAP, f.Type == thrift.SET:
		err = errMetadata
	case f.Type == thrift.STOP && last >= 0:
		if r.open[last]--; r.open[last] == 0 {
			r.open = r.open[:last]
		}
	}
	return f, err
}

func (r *waryReader) ReadList() (thrift.List, error) {
	const longest = 1 << 20
	l, err := r.BytesReader.ReadList()
	switch {
	case err != nil:
	case int(l.Size) > min(r.size-r.BytesRead(), longest), l.Type == thrift.LIST, l.Type == thrift.MAP, l.Type == thrift.SET:
		err = errMetadata
	case l.Type == thrift.STRUCT && l.Size > 0:
		err = r.enter(l.Size)
	}
	return l, err
}
