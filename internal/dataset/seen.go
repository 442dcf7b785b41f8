// This file lets a model remember which videos it was trained on, whatever they are named or labelled later.

package dataset

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
)

const (
	// markSize is how many bytes of a digest make a mark. About one set in a hundred, of millions of videos each,
	// has two videos with the same mark.
	markSize = 6
	// maxMarks is how many marks fit in a model file's header.
	maxMarks = 8_000_000
)

// Seen is a sorted sequence of marks, one for the contents of each video.
type Seen []byte

func (it Item) mark() []byte { return binary.BigEndian.AppendUint64(nil, it.digest)[:markSize] }

// With returns s and the scanned items together.
func (s Seen) With(items []Item) Seen {
	marks := slices.Collect(slices.Chunk([]byte(s), markSize))
	for _, it := range items {
		if it.digest != 0 { // a picture in an archive has none
			marks = append(marks, it.mark())
		}
	}
	slices.SortFunc(marks, bytes.Compare)
	marks = slices.CompactFunc(marks, bytes.Equal)
	return slices.Concat(marks[:min(len(marks), maxMarks)]...)
}

// Has reports whether a scanned item is among the videos seen, or is a copy of one.
func (s Seen) Has(it Item) bool {
	mark := it.mark()
	_, found := sort.Find(len(s)/markSize, func(i int) int { return bytes.Compare(mark, s[i*markSize:][:markSize]) })
	return found
}
