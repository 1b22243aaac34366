package batch

import (
	"encoding/binary"
	"reflect"
	"unsafe"
)

// memoryOf returns the bytes that hold the elements of s.
func memoryOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(T))))
}

// flatSize returns the size of T, whose bytes must mean the same in another process.
func flatSize[T any]() int {
	t := reflect.TypeFor[T]()
	if !isFlat(t) || binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		panic("batch: " + t.String() + " cannot be stored as this machine holds it")
	}
	return int(t.Size())
}

func isFlat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		for i := range t.NumField() {
			if !isFlat(t.Field(i).Type) {
				return false
			}
		}
		return true
	case reflect.Array:
		return isFlat(t.Elem())
	case reflect.Int, reflect.Uint:
		return t.Size() == 8
	}
	return t.Kind() <= reflect.Float64 && t.Kind() != reflect.Uintptr
}

// numbersIn is the reverse of memoryOf. The bytes need not be aligned.
func numbersIn[T whole](p []byte) []T {
	var x T
	if len(p) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&p[0])), len(p)/int(unsafe.Sizeof(x)))
}
