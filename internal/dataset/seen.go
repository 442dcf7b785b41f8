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
	// maxMarks is how many marks fit twice in a model file's header.
	maxMarks = 6_000_000
)

// Seen is a sorted sequence of marks, one for the contents of each video.
type Seen []byte

func markOf(digest uint64) []byte { return binary.BigEndian.AppendUint64(nil, digest)[:markSize] }

// With returns s and the scanned items together.
func (s Seen) With(items []Item) Seen {
	marks := slices.Collect(slices.Chunk([]byte(s), markSize))
	for _, it := range items {
		if it.digest != 0 { // a picture in an archive has none
			marks = append(marks, markOf(it.identity()))
		}
	}
	slices.SortFunc(marks, bytes.Compare)
	marks = slices.CompactFunc(marks, bytes.Equal)
	return slices.Concat(marks[:min(len(marks), maxMarks)]...)
}

// Has reports whether a scanned item is among the videos seen, is a copy of one, or shares its source with one.
func (s Seen) Has(it Item) bool { return s.has(markOf(it.identity())) || s.has(markOf(it.digest)) }

func (s Seen) has(mark []byte) bool {
	_, found := sort.Find(len(s)/markSize, func(i int) int { return bytes.Compare(mark, s[i*markSize:][:markSize]) })
	return found
}
