// Version 1 had no checksums. Its rows are the same as version 2's, and get their checksums once they pass what tests
// there are without any.

package index

import (
	"bytes"
	"context"
	"encoding/gob"
	"math"
	"os"
	"path/filepath"
	"slices"

	"cate/internal/disk"
)

func readVersion1(dir string, h Header) (c catalogue, err error) {
	data, err := os.ReadFile(filepath.Join(dir, catalogueFiles[0]))
	if err != nil {
		return c, err
	}
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&c)
	c.Made = h
	if err != nil || !c.isSound() {
		return c, disk.ErrDamaged
	}
	return c, nil
}

// adoptVersion1 gives the rows their checksums. The features are sound if they add up to the catalogue's sum. If they
// do not, the videos with a row that is not of length 1 are lost; or else all are, since the fault could be in any.
func (x *index) adoptVersion1(rows []byte) {
	x.Checksums = make([]uint32, x.Rows)
	notUnit := make([]bool, x.Rows)
	_ = x.eachRow(context.Background(), rows, func(i int, r row) { // it fails only when its context ends
		x.Checksums[i] = checksum(r)
		notUnit[i] = !(math.Abs(squaredLength(r.features())-1) < 1e-6)
	})
	rounding := 1e-6 + 1e-10*float64(x.Rows)
	if !slices.EqualFunc(x.sum(rows), x.Sum, func(a, b float64) bool { return math.Abs(a-b) < rounding }) {
		x.lose(func(f file) bool { return f.hasAny(notUnit) })
		if !slices.ContainsFunc(x.Files, file.isLost) {
			x.lose(func(file) bool { return true })
		}
	}
	x.lose(func(f file) bool { return !x.timesAreInOrder(rows, f) })
}

func (x *index) timesAreInOrder(rows []byte, f file) bool {
	earliest := -math.MaxFloat64
	for i := range f.Rows {
		times := x.row(rows, f.First+i).times()
		from, to := times[0], times[1]
		if !(earliest <= from && from <= to && to <= math.MaxFloat64) {
			return false
		}
		earliest = from
	}
	return true
}
