// Convolutions that are three pixels high, at stride 1, by Winograd's F(4, 3) down the image: four rows of output
// take six products rather than twelve. For the temporal convolutions, "down" is time.
//
//	y = Aᵀ[(G·k) ⊙ (Bᵀ·x)]	dk = Gᵀ[(A·dy) ⊙ (Bᵀ·x)]

package fuse

import (
	"cate/internal/engine/kernel"
	"cate/internal/engine/trace"
)

const (
	band   = 4 // rows of output
	planes = 6 // rows of input, and products
)

var (
	bT = [][]float32{
		{4, 0, -5, 0, 1, 0},
		{0, -4, -4, 1, 1, 0},
		{0, 4, -4, -1, 1, 0},
		{0, -2, -1, 2, 1, 0},
		{0, 2, -1, -2, 1, 0},
		{0, 4, 0, -5, 0, 1},
	}
	gM = [][]float32{
		{1. / 4, 0, 0},
		{-1. / 6, -1. / 6, -1. / 6},
		{-1. / 6, 1. / 6, -1. / 6},
		{1. / 24, 1. / 12, 1. / 6},
		{1. / 24, -1. / 12, 1. / 6},
		{0, 0, 1},
	}
	aT = [][]float32{
		{1, 1, 1, 1, 1, 0},
		{0, 1, -1, 2, -2, 0},
		{0, 1, 1, 4, 4, 0},
		{0, 1, -1, 8, -8, 1},
	}

	gT, aM = transposed(gM), transposed(aT)
)

func transposed(m [][]float32) [][]float32 {
	t := make([][]float32, len(m[0]))
	for _, row := range m {
		for j, v := range row {
			t[j] = append(t[j], v)
		}
	}
	return t
}

// bands lays all images' bands of four rows end to end, so that a loop's row is one column of a band. Under a
// kernel that is three wide, a column of zeros follows each band; a row's patch is then simply its neighbours.
type bands struct {
	h, w, halo      int
	perImage, rows  int
	in, out, inTaps int // channels, and the floats in a patch of one plane
}

// bands reports whether Winograd's form suits the window, over so many images and giving out channels.
func (w window) bands(images, out int) (b bands, suits bool) {
	b = bands{h: w.in[0], w: w.in[1], halo: w.size[1] / 2, in: w.channels, out: out, inTaps: w.size[1] * w.channels}
	b.perImage = (b.h + band - 1) / band
	b.rows = images * b.perImage * (b.w + b.halo)
	threeHigh := w.size[0] == 3 && b.halo <= 1
	keepsSize := w.stride == [2]int{1, 1} && w.pad == [2]int{1, b.halo} && w.in == w.out
	fillsVectors := b.in%kernel.Slack == 0 && out%kernel.Slack == 0 && min(b.in, out) >= 16
	products, plainProducts := planes*b.rows, 3*images*b.h*b.w
	savesAFifth := 5*products < 4*plainProducts
	return b, threeHigh && keepsSize && fillsVectors && b.rows >= minTile && savesAFifth
}

// stretches cuts rows from..to where bands end. It calls do with each piece's place in the range, its length, the
// first image row of its band, and the index of its first pixel there; or with a pixel of -1 for a column of zeros.
func (b bands) stretches(from, to int, do func(at, length, top, pixel int)) {
	pitch := b.w + b.halo
	for row := from; row < to; {
		length, top, pixel := 1, 0, -1
		if column := row % pitch; row >= 0 && row < b.rows && column < b.w {
			length, top = min(b.w-column, to-row), row/pitch%b.perImage*band
			pixel = (row/pitch/b.perImage*b.h+top)*b.w + column
		}
		do(row-from, length, top, pixel)
		row += length
	}
}

// spread sets dst [planes, to−from, channels] to m times the images' rows, starting above rows before each band.
func (b bands) spread(dst, images []float32, channels int, m [][]float32, above, from, to int) {
	b.stretches(from, to, func(at, length, top, pixel int) {
		first, end := max(0, above-top), min(len(m[0]), b.h-top+above) // the rest are padding
		for j, weights := range m {
			part := dst[(j*(to-from)+at)*channels:][:length*channels]
			if pixel < 0 {
				clear(part)
			} else {
				kernel.Combine(part, images[(pixel+(first-above)*b.w)*channels:], weights[first:end], b.w*channels)
			}
		}
	})
}

// split divides a tile's working memory into v, which it sets to Bᵀ·x, and m, which is room for the products. It
// also gives the floats in one plane of each.
func (b bands) split(t tile, x []float32) (v []float32, vPlane int, m []float32, mPlane int) {
	vPlane, mPlane = (t.to-t.from+2*b.halo)*b.in, (t.to-t.from)*b.out
	v, m = t.scratch[:planes*vPlane], t.scratch[planes*vPlane:]
	b.spread(v, x, b.in, bT, 1, t.from-b.halo, t.to+b.halo)
	return v, vPlane, m, mPlane
}

// convolution takes a kernel whose taps are transposed if it is computing an input's gradient.
func (b bands) convolution(x, k *trace.Node, transposedTaps bool) *op {
	blocks := 0
	if transposedTaps {
		blocks = b.inTaps / b.in
	}
	return &op{
		form: "winograd",
		kind: scatter, rows: b.rows, pixels: 1, whole: sources(k, x), scratch: planes * (b.in + b.out),
		layOut: func(s *shared, k []float32) []kernel.Weights {
			weights, u := make([]kernel.Weights, planes), s.floats(b.inTaps*b.out)
			for j := range weights {
				kernel.Combine(u, k, gM[j], len(u))
				weights[j] = s.pack(u, b.inTaps, b.out, blocks)
			}
			return weights
		},
		prepare: func(_ *shared, whole [][]float32) body {
			return func(t tile, y []float32, _ [][]float32) {
				v, vPlane, m, mPlane := b.split(t, whole[1])
				for j, w := range t.weights {
					kernel.Product(m[j*mPlane:][:mPlane], v[j*vPlane:], b.in, w, kernel.Epilogue{}, t.panel)
				}
				b.stretches(t.from, t.to, func(at, length, top, pixel int) {
					for i := 0; i < min(band, b.h-top) && pixel >= 0; i++ {
						kernel.Combine(y[(pixel+i*b.w)*b.out:][:length*b.out], m[at*b.out:], aT[i], mPlane)
					}
				})
			}
		},
	}
}

func (b bands) kernelGradient(x, dy *trace.Node) *op {
	size := b.inTaps * b.out
	return &op{
		form: "winograd-kernel-gradient",
		kind: sum, rows: b.rows, whole: sources(x, dy), scratch: planes * (b.in + b.out), sums: planes * size,
		prepare: func(_ *shared, whole [][]float32) body {
			return func(t tile, du []float32, _ [][]float32) {
				v, vPlane, m, mPlane := b.split(t, whole[0])
				b.spread(m, whole[1], b.out, aM, 0, t.from, t.to)
				for j := range planes {
					kernel.AddOuter(du[j*size:][:size], v[j*vPlane:], b.in, m[j*mPlane:][:mPlane], b.out, t.panel)
				}
			}
		},
		finish: func(dk, du []float32) {
			for i, weights := range gT {
				kernel.Combine(dk[i*size:][:size], du, weights, size)
			}
		},
	}
}
