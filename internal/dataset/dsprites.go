// This file reads dSprites: one NumPy archive whose pictures unpack to 3 GB, kept here as the bits of their non-empty rows.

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
	spriteBuckets = 16 // each of two neighbouring positions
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
	return readArray(path, "latents_classes", "<i8", []int{spriteFactors}, func(i int, row []byte) error {
		position := binary.LittleEndian.Uint64(row[8*factor:])
		if position >= 2*spriteBuckets {
			return fmt.Errorf("picture %d has position %d, not 0 to 31", i, int64(position))
		}
		it := Item{Path: path, Name: strconv.Itoa(i), Label: int(position / 2), Split: Train, sprites: s.sprites, sprite: i}
		if lot(it.Name)%holdoutOneIn == 0 { // blind to the target, so that one pretraining serves x and y
			it.Split = Val
		}
		s.Items = append(s.Items, it)
		s.sprites.count++
		return nil
	})
}

// sprites holds the pictures, once loaded.
type sprites struct {
	path  string
	count int

	once   sync.Once
	err    error
	filled []uint64 // [picture] which rows are not empty
	start  []int32  // [picture] its first entry in rows
	rows   []uint64 // a bit for each pixel
}

// load unpacks the pictures on first use. progress may be nil.
func (p *sprites) load(ctx context.Context, progress func(done, total int)) error {
	p.once.Do(func() {
		p.err = readArray(p.path, "imgs", "|u1", []int{spriteSide, spriteSide}, func(i int, pixels []byte) error {
			p.pack(pixels)
			if progress != nil {
				progress(i+1, p.count)
			}
			return ctx.Err()
		})
		if p.err == nil && len(p.start) != p.count {
			p.err = fmt.Errorf("%s has %d pictures but %d labels", p.path, len(p.start), p.count)
		}
	})
	return p.err
}

func (p *sprites) pack(pixels []byte) {
	p.start = append(p.start, int32(len(p.rows)))
	var filled uint64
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
		p.rows = append(p.rows, bits)
	}
	p.filled = append(p.filled, filled)
}

// picture draws sprite i in white on black.
func (p *sprites) picture(i int) (image.Image, error) {
	if err := p.load(context.Background(), nil); err != nil {
		return nil, err
	}
	picture := image.NewGray(image.Rect(0, 0, spriteSide, spriteSide))
	rows := p.rows[p.start[i]:]
	for y := range spriteSide {
		if p.filled[i]>>y&1 == 0 {
			continue
		}
		for x := range spriteSide {
			picture.Pix[y*spriteSide+x] = 255 * uint8(rows[0]>>x&1)
		}
		rows = rows[1:]
	}
	return picture, nil
}
