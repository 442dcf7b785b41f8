// This file sums up a picture in a few bytes.

package recording

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"cate/internal/video"
)

// Pictures are read at this many pixels a side, and their brightness is kept on coarser grids.
const (
	side      = 32
	thumbSide = 8
)

// The histogram of colours has so many steps of brightness, and of each of two colour differences.
const (
	lumaBins    = 4
	chromaBins  = 5
	chromaRange = 40 // the difference from grey at which the outer steps lie
	colourBins  = lumaBins * chromaBins * chromaBins
)

const (
	// layoutWeight is how much the arrangement of light and dark counts beside the colours. It is low because a
	// camera that moves changes the one and not the other.
	layoutWeight = 0.15
	// leastContrast is the standard deviation of brightness, of 255, below which a picture is blank.
	leastContrast = 2
)

// A Look sums up one frame of a clip: the square roots of a histogram of its colours, then a thumbnail of its
// brightness. It is empty for a blank clip.
type Look string

// LookAt reads a video's first frame, which opening it has already decoded, or its middle one if that is blank.
func LookAt(r *video.Reader) (Look, error) {
	for _, frame := range []int{0, r.Info().Frames / 2} {
		pictures, err := readSmall(r, frame, 1)
		if err != nil {
			return "", err
		}
		thumb := brightness(pictures[0], thumbSide)
		if deviation(thumb) >= leastContrast {
			return Look(append(colours(pictures[0]), toBytes(thumb, 1, 0)...)), nil
		}
	}
	return "", nil
}

func (l Look) thumb() string { return string(l[colourBins:]) }

// point places the look so that pictures of one scene lie close together. A distance of 255 is that of a unit vector.
func (l Look) point() string {
	const layoutSide = thumbSide / 2
	layout := make([]float64, layoutSide*layoutSide)
	for i, v := range []byte(l.thumb()) {
		layout[i/thumbSide/2*layoutSide+i%thumbSide/2] += float64(v) / 4
	}
	centre(layout)
	length := math.Hypot(norm(layout), leastContrast*layoutSide)
	return string(l[:colourBins]) + string(toBytes(layout, 255*layoutWeight/length, 128))
}

// readSmall gives count frames as RGB, each side×side.
func readSmall(r *video.Reader, first, count int) ([][]byte, error) {
	r.FixPeak()
	cuts, pictures := make([]video.Cut, count), make([][]byte, count)
	for i := range cuts {
		pictures[i] = make([]byte, side*side*3)
		cuts[i] = video.Cut{Frame: first + i, Box: video.Box{W: 1, H: 1}, Width: side, Height: side, RGB: pictures[i]}
	}
	return pictures, r.Read(cuts)
}

func luma(rgb []byte) float64 { return (float64(rgb[0]) + 2*float64(rgb[1]) + float64(rgb[2])) / 4 }

// brightness averages a picture over a grid of n×n cells.
func brightness(rgb []byte, n int) []float64 {
	cells, step := make([]float64, n*n), side/n
	for y := range side {
		for x := range side {
			cells[y/step*n+x/step] += luma(rgb[3*(y*side+x):]) / float64(step*step)
		}
	}
	return cells
}

// coarse shrinks a picture to n×n, as RGB.
func coarse(rgb []byte, n int) []byte {
	sums, step := make([]float64, n*n*3), side/n
	for i, v := range rgb {
		x, y := i/3%side, i/3/side
		sums[3*(y/step*n+x/step)+i%3] += float64(v)
	}
	return toBytes(sums, 1/float64(step*step), 0)
}

// colours shares each pixel among the eight nearest bins, so that a slight change of light moves little.
func colours(rgb []byte) []byte {
	type share struct {
		bin    int
		weight float64
	}
	shares := func(fraction float64, bins int) [2]share {
		at := min(max(fraction, 0), 1) * float64(bins-1)
		low := min(int(at), bins-2)
		return [2]share{{low, float64(low+1) - at}, {low + 1, at - float64(low)}}
	}
	histogram := make([]float64, colourBins)
	for i := 0; i < len(rgb); i += 3 {
		y := luma(rgb[i:])
		reds := shares(0.5+(float64(rgb[i])-y)/(2*chromaRange), chromaBins)
		blues := shares(0.5+(float64(rgb[i+2])-y)/(2*chromaRange), chromaBins)
		for _, l := range shares(y/255, lumaBins) {
			for _, r := range reds {
				for _, b := range blues {
					histogram[(l.bin*chromaBins+r.bin)*chromaBins+b.bin] += l.weight * r.weight * b.weight
				}
			}
		}
	}
	for i, n := range histogram {
		histogram[i] = math.Sqrt(n / (side * side))
	}
	return toBytes(histogram, 255, 0)
}

func toBytes(values []float64, scale, offset float64) []byte {
	bytes := make([]byte, len(values))
	for i, v := range values {
		bytes[i] = byte(min(max(math.Round(v*scale+offset), 0), 255))
	}
	return bytes
}

func centre(values []float64) {
	mean := floats.Sum(values) / float64(len(values))
	floats.AddConst(-mean, values)
}

func norm(values []float64) float64 { return floats.Norm(values, 2) }

func deviation(values []float64) float64 { return stat.PopStdDev(values, nil) }
