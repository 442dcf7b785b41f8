// Finding the videos whose rows are damaged, and saying how to mend them.

package index

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cate/internal/disk"
)

// mapRows maps the committed rows of the vectors file. If it has been cut short, the videos beyond its end are lost.
func (x *index) mapRows(vectors *os.File) ([]byte, error) {
	info, err := vectors.Stat()
	if err != nil {
		return nil, err
	}
	x.cutTo(min(x.Rows, int(info.Size()/int64(x.rowBytes()))))
	if x.Rows == 0 {
		return nil, nil
	}
	rows, err := unix.Mmap(int(vectors.Fd()), 0, x.Rows*x.rowBytes(), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("cannot map %s: %w", vectors.Name(), err)
	}
	if x.Version == 1 {
		x.adoptVersion1(rows)
	}
	return rows, nil
}

func unmap(rows []byte) { _ = unix.Munmap(rows) } // which fails only if there are none

func (x *index) cutTo(rows int) {
	x.Rows, x.Checksums = rows, x.Checksums[:min(rows, len(x.Checksums))]
	x.lose(func(f file) bool { return f.First+f.Rows > rows })
}

func (x *index) lose(isDamaged func(file) bool) {
	for i, f := range x.Files {
		if isDamaged(f) {
			x.Files[i].First, x.Files[i].Rows = 0, 0
		}
	}
}

// checkRows tells for each row whether it fails its checksum, on all cores. visit sees the row while it is still in
// the core's cache, so a search reads memory only once.
func (x *index) checkRows(ctx context.Context, rows []byte, visit func(i int, r row)) (bad []bool, err error) {
	bad = make([]bool, x.Rows)
	return bad, x.eachRow(ctx, rows, func(i int, r row) {
		visit(i, r)
		bad[i] = checksum(r) != x.Checksums[i]
	})
}

func (f file) hasAny(rows []bool) bool { return slices.Contains(rows[f.First:][:f.Rows], true) }

// sum adds up the features of all the files.
func (x *index) sum(rows []byte) []float64 {
	sum := make([]float64, x.Width)
	for _, f := range x.Files {
		x.tally(sum, rows[x.offset(f.First):][:x.offset(f.Rows)], +1)
	}
	return sum
}

// loss is the error of an index with lost videos, or with videos that have any of the bad rows.
func (x *index) loss(bad []bool) error {
	videos, sources := 0, []string{}
	for _, f := range x.Files {
		if f.isLost() || bad != nil && f.hasAny(bad) {
			videos++
			c := x.Collections[f.Collection]
			if source := disk.Nearby(filepath.Join(c.Absolute, c.Source)); !slices.Contains(sources, source) {
				sources = append(sources, source)
			}
		}
	}
	if videos == 0 {
		return nil
	}
	return fmt.Errorf("%s is %w in the windows of %d of its %d videos: run `cate index` on %s to embed those again",
		x.dir, disk.ErrDamaged, videos, len(x.Files), strings.Join(sources, " and on "))
}
