//go:build !linux

package store

import "bytes"

func (f osFile) Write(offset int64, parts ...[]byte) error {
	_, err := f.WriteAt(bytes.Join(parts, nil), offset)
	return err
}
