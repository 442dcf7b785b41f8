// This file reads dSprites, which is one NumPy archive. Its pictures unpack to 3 GB, so only the rows that are not
// empty are kept, at one bit for each pixel.

package dataset

import (
	"context"
	"encoding/binary"
	"fmt"
	"image"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	spriteSide    = 64
	spriteFactors = 6  // colour, shape, scale, orientation, x, y
	spriteBuckets = 16 // classes, each of which covers two neighbouring positions
)

func (s *Set) dSprites(a annotations) func() error {
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if strings.HasPrefix(strings.ToLower(name), "dsprites") && strings.HasSuffix(name, ".npz") {
			return func() error { return s.readDSprites(a[name]) }
		}
	}
	return nil
}

func (s *Set) readDSprites(path string) error {
	s.Layout = "dsprites"
	if err := s.offerTargets("x", "y"); err != nil {
		return err
	}
	for bucket := range spriteBuckets {
		s.class(strconv.Itoa(bucket))
	}
	s.sprites = &sprites{path: path}
	factor := spriteFactors - 2 + slices.Index(s.Targets, s.options.Target)
	return readArray(path, "latents_classes", "<i8", []int{spriteFactors}, func(i, n int, row []byte) error {
		position := binary.LittleEndian.Uint64(row[8*factor:])
		if position >= 2*spriteBuckets {
			return fmt.Errorf("picture %d has position %d, not 0 to 31", i, int64(position))
		}
		name := strconv.Itoa(i)
		it := Item{
			Path:    path + "#" + name,
			Name:    name,
			Label:   int(position / 2),
			Split:   Train,
			sprites: s.sprites,
			sprite:  i,
		}
		if lot(it.Name)%holdoutOneIn == 0 { // the draw ignores the target, so that one pretraining serves x and y
			it.Split = Val
		}
		if len(s.Items) == cap(s.Items) { // n is only what the header claims
			s.Items = slices.Grow(s.Items, min(n-i, 8*i))
		}
		s.Items = append(s.Items, it)
		s.sprites.count = n
		return nil
	})
}

// sprites holds the pictures, once loaded.
type sprites struct {
	path  string
	count int

	once   sync.Once
	err    error
	packed []sprite
}

type sprite struct {
	filled uint64   // which rows are not empty
	rows   []uint64 // those rows, a bit for each pixel
}

// load unpacks the pictures on first use. progress may be nil.
func (p *sprites) load(ctx context.Context, progress func(done, total int)) error {
	p.once.Do(func() {
		p.packed = make([]sprite, p.count)
		p.err = readArray(p.path, "imgs", "|u1", []int{spriteSide, spriteSide}, func(i, n int, pixels []byte) error {
			if n != p.count {
				return fmt.Errorf("there are %d pictures but %d labels", n, p.count)
			}
			p.packed[i] = pack(pixels)
			if progress != nil {
				progress(i+1, n)
			}
			return ctx.Err()
		})
	})
	return p.err
}

func pack(pixels []byte) sprite {
	var filled uint64
	rows := make([]uint64, 0, spriteSide)
	for y := range spriteSide {
		line := [spriteSide]byte(pixels[y*spriteSide:])
		if line == [spriteSide]byte{} {
			continue
		}
		var bits uint64
		for x, pixel := range line {
			bits |= uint64(min(pixel, 1)) << x
		}
		filled |= 1 << y
		rows = append(rows, bits)
	}
	return sprite{filled, append([]uint64(nil), rows...)}
}

// picture draws sprite i in white on black.
func (p *sprites) picture(i int) (image.Image, error) {
	if err := p.load(context.Background(), nil); err != nil {
		return nil, err
	}
	picture := image.NewGray(image.Rect(0, 0, spriteSide, spriteSide))
	filled, rows := p.packed[i].filled, p.packed[i].rows
	for y := range spriteSide {
		if filled>>y&1 == 0 {
			continue
		}
		for x := range spriteSide {
			picture.Pix[y*spriteSide+x] = 255 * uint8(rows[0]>>x&1)
		}
		rows = rows[1:]
	}
	return picture, nil
}
