package agg

import (
	"unsafe"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
)

// labelsAsSpans converts each label to a Span, without copying.
func labelsAsSpans(labels []mine.Label) []batch.Span {
	return unsafe.Slice((*batch.Span)(unsafe.Pointer(unsafe.SliceData(labels))), len(labels))
}
