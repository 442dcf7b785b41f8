// Operations that read a window of pixels for each row: patches, pools and strides. All images of a batch share
// one table of offsets.

package fuse

import (
	"iter"

	"github.com/gomlx/compute"

	"cate/internal/engine/kernel"
	"cate/internal/engine/trace"
)

// window slides over images [in[0], in[1], channels] and gives out[0] × out[1] rows for each.
type window struct {
	in, out, size, stride, pad [2]int
	channels                   int
}

func newWindow(in, out *trace.Node, size, stride [2]int, paddings [][2]int) window {
	w := window{
		in: [2]int(in.Shape.Dimensions[1:]), out: [2]int(out.Shape.Dimensions[1:]),
		size: size, stride: stride, channels: colsOf(in),
	}
	if len(paddings) > 0 {
		w.pad = [2]int{paddings[0][0], paddings[1][0]}
	}
	return w
}

// pair reads strides or dilations, which may be absent.
func pair(values []int) [2]int {
	if len(values) == 0 {
		return [2]int{1, 1}
	}
	return [2]int(values)
}

// taps yields the places that one output pixel reads, some of which may lie outside the image.
func (w window) taps(pixel int) iter.Seq2[int, int] {
	top, left := pixel/w.out[1]*w.stride[0]-w.pad[0], pixel%w.out[1]*w.stride[1]-w.pad[1]
	return func(yield func(y, x int) bool) {
		for i := range w.size[0] * w.size[1] {
			if !yield(top+i/w.size[1], left+i%w.size[1]) {
				return
			}
		}
	}
}

func (w window) offset(y, x int) int32 {
	if y < 0 || y >= w.in[0] || x < 0 || x >= w.in[1] {
		return -1
	}
	return int32((y*w.in[1] + x) * w.channels)
}

// patches is a matrix with a row of cols floats for each of an image's pixels, copied from runs of the image.
type patches struct {
	pixels, cols, imageSize int
	runs                    []kernel.Run
	first                   []int // each pixel's first run, and one entry more
}

func (w window) patches() *patches { return w.patchesAt(w.offset) }

func (w window) patchesAt(offset func(y, x int) int32) *patches {
	p := &patches{
		pixels:    w.out[0] * w.out[1],
		cols:      w.size[0] * w.size[1] * w.channels,
		imageSize: w.in[0] * w.in[1] * w.channels,
	}
	for pixel := range p.pixels {
		p.first = append(p.first, len(p.runs))
		for y, x := range w.taps(pixel) {
			at, last := offset(y, x), len(p.runs)-1
			if last < p.first[pixel] || at != follower(p.runs[last]) {
				p.runs = append(p.runs, kernel.Run{Offset: at})
			}
			p.runs[len(p.runs)-1].Length += int32(w.channels)
		}
	}
	p.first = append(p.first, len(p.runs))
	return p
}

// follower is the offset that would continue a run.
func follower(r kernel.Run) int32 {
	if r.Offset < 0 {
		return -1
	}
	return r.Offset + r.Length
}

// byImage calls do for each image that the tile touches. The image's pixels from..to start at that row of the tile.
func (t tile) byImage(pixels int, do func(image, from, to, row int)) {
	for at := t.from; at < t.to; {
		from := at % pixels
		to := min(pixels, from+t.to-at)
		do(at/pixels, from, to, at-t.from)
		at += to - from
	}
}

func (p *patches) gather(t tile, dst, images []float32) []float32 {
	t.byImage(p.pixels, func(image, from, to, row int) {
		kernel.Gather(dst[row*p.cols:], images[image*p.imageSize:][:p.imageSize], p.runs[p.first[from]:p.first[to]])
	})
	return dst[:(t.to-t.from)*p.cols]
}

func (p *patches) scatterAdd(t tile, images, src []float32) {
	t.byImage(p.pixels, func(image, from, to, row int) {
		kernel.ScatterAdd(target(images, image, p.imageSize, from), src[row*p.cols:], p.runs[p.first[from]:p.first[to]])
	})
}

// target returns the image that a scatter adds to, and clears it on reaching its first pixel.
func target(images []float32, image, size, pixel int) []float32 {
	dst := images[image*size:][:size]
	if pixel == 0 {
		clear(dst)
	}
	return dst
}

// keepsBatchAndChannels reports whether n and its input are batches of images that differ in height and width alone.
func keepsBatchAndChannels(n *trace.Node) bool {
	x := n.Inputs[0]
	sameBatch := n.Shape.Rank() == 4 && n.Shape.Dim(0) == x.Shape.Dim(0)
	return sameBatch && colsOf(n) == colsOf(x) && colsOf(n)%kernel.Slack == 0
}

// lowerResampling recognises taking every so-many-th pixel, and its gradient, which puts zeros between pixels.
func lowerResampling(n *trace.Node) *op {
	if !keepsBatchAndChannels(n) {
		return nil
	}
	x := n.Inputs[0]
	w := newWindow(x, n, [2]int{1, 1}, [2]int{1, 1}, nil)
	var form string
	var p *patches
	switch attr := n.Attr.(type) {
	case trace.Slice:
		w.pad = [2]int{-attr.Starts[1], -attr.Starts[2]}
		if len(attr.Strides) > 0 {
			w.stride = [2]int(attr.Strides[1:])
		}
		form, p = "slice", w.patches()
	case []compute.PadAxis:
		if len(attr) < 3 || !isZero(n.Inputs[1]) {
			return nil
		}
		w.pad = [2]int{attr[1].Start, attr[2].Start}
		down, across := attr[1].Interior+1, attr[2].Interior+1
		form = "pad"
		p = w.patchesAt(func(y, x int) int32 {
			if y%down != 0 || x%across != 0 {
				return -1
			}
			return w.offset(y/down, x/across)
		})
	}
	prepare := func(_ *shared, whole [][]float32) body {
		return func(t tile, dst []float32, _ [][]float32) { p.gather(t, dst, whole[0]) }
	}
	return &op{form: form, rows: rowsOf(n), whole: sources(x), prepare: prepare}
}

// lowerMaxPool recognises a max-pool over height and width, and its gradient.
func lowerMaxPool(n *trace.Node) *op {
	attr, x, pooled := n.Attr.(trace.Window), n.Inputs[0], n
	if n.Op == compute.OpTypeSelectAndScatterMax {
		pooled = n.Inputs[1]
	}
	if !keepsBatchAndChannels(n) || attr.Reduce != compute.ReduceOpMax || attr.Size[0] != 1 || attr.Size[3] != 1 {
		return nil
	}
	dilated := len(attr.InputDilations) > 0 || len(attr.KernelDilations) > 0
	if dilated || len(attr.Strides) == 0 || len(attr.Paddings) == 0 {
		return nil
	}
	w := newWindow(x, pooled, [2]int(attr.Size[1:]), [2]int(attr.Strides[1:]), attr.Paddings[1:])
	pixels, count, size := w.out[0]*w.out[1], w.size[0]*w.size[1], w.in[0]*w.in[1]*w.channels
	var taps []int32
	for pixel := range pixels {
		for y, x := range w.taps(pixel) { // a tap outside repeats the nearest one inside, which changes no maximum
			taps = append(taps, w.offset(min(max(y, 0), w.in[0]-1), min(max(x, 0), w.in[1]-1)))
		}
	}
	o := &op{form: "max-pool", rows: rowsOf(pooled), whole: sources(x)}
	if pooled != n {
		o.form = "max-pool-gradient"
		o.kind, o.pixels, o.tiles = scatter, pixels, sources(pooled)
	}
	o.prepare = func(_ *shared, whole [][]float32) body {
		return func(t tile, dst []float32, in [][]float32) {
			t.byImage(pixels, func(image, from, to, row int) {
				src, taps := whole[0][image*size:][:size], taps[from*count:to*count]
				lo, hi := row*w.channels, (row+to-from)*w.channels
				if pooled == n {
					kernel.MaxPool(dst[lo:hi], src, taps, w.channels)
				} else {
					kernel.AddMaxPoolGradient(target(dst, image, size, from), in[0][lo:hi], src, taps, w.channels)
				}
			})
		}
	}
	return o
}
