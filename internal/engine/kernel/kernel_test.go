// Each kernel against plain loops. Values are small whole numbers, so results are exact in any order of addition.

package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// fence is a NaN, so reading it spoils a result, and has a payload that no arithmetic leaves as it is.
const fence, fenceWidth = 0x7fa5a5a5, 64

type trial struct {
	*testing.T
	*rand.Rand
	blocks [][]float32
}

// try runs test many times, and after each checks the fences around all its buffers.
func try(t *testing.T, test func(c *trial)) {
	if !Available {
		t.Skip("this CPU cannot run the kernels")
	}
	for seed := range uint64(300) {
		c := &trial{T: t, Rand: rand.New(rand.NewPCG(seed, 0))}
		test(c)
		for _, block := range c.blocks {
			around := slices.Concat(block[:fenceWidth], block[len(block)-fenceWidth:])
			overwritten := func(v float32) bool { return math.Float32bits(v) != fence }
			require.False(t, slices.ContainsFunc(around, overwritten), "seed %d", seed)
		}
	}
}

func (c *trial) upTo(n int) int { return 1 + c.IntN(n) }

func (c *trial) floats(n int) []float32 {
	block := slices.Repeat([]float32{math.Float32frombits(fence)}, n+2*fenceWidth)
	c.blocks = append(c.blocks, block)
	inside := block[fenceWidth : fenceWidth+n : fenceWidth+n]
	for i := range inside {
		inside[i] = float32(c.IntN(9) - 4)
	}
	return inside
}

func (c *trial) floatsOrNil(n int) []float32 {
	if c.IntN(2) == 0 {
		return nil
	}
	return c.floats(n)
}

func (c *trial) check(got []float32, want func(i int) float32) {
	c.Helper()
	for i, v := range got {
		if w := want(i); v != w {
			require.Equal(c, w, v, "element %d of %d", i, len(got))
		}
	}
}

func TestProduct(t *testing.T) {
	try(t, func(c *trial) {
		blocks := c.upTo(3)
		rows, k, cols := c.upTo(60), c.upTo(200), c.upTo(40)
		stride, inner := c.upTo(blocks*k+3), blocks*k
		a, b, got := c.floats((rows-1)*stride+inner), c.floats(inner*cols), c.floats(rows*cols)
		w, transposed := Weights{Rows: inner, Cols: cols, Data: c.floats(PackedSize(inner, cols))}, c.IntN(2) == 0
		for index := range Panels(cols) {
			if transposed {
				w.PackTransposed(index, b, blocks)
			} else {
				w.Pack(index, b)
			}
		}
		e := Epilogue{Bias: c.floatsOrNil(cols), Addend: c.floatsOrNil(rows * cols), ReLU: c.IntN(2) == 0}
		Product(got, a, stride, w, e, nil)
		c.check(got, func(i int) (sum float32) {
			for j := range inner {
				at := j*cols + i%cols
				if transposed {
					at = (j/k*cols+i%cols)*k + j%k
				}
				sum += a[i/cols*stride+j] * b[at]
			}
			if e.Bias != nil {
				sum += e.Bias[i%cols]
			}
			if e.Addend != nil {
				sum += e.Addend[i]
			}
			if e.ReLU {
				return max(sum, 0)
			}
			return sum
		})
	})
}

func TestAddOuter(t *testing.T) {
	try(t, func(c *trial) {
		rows, xCols, yCols, stride := c.upTo(600), c.upTo(60), c.upTo(40), c.upTo(60)
		x, y, got := c.floats((rows-1)*stride+xCols), c.floats(rows*yCols), c.floats(xCols*yCols)
		want := slices.Clone(got)
		AddOuter(got, x, stride, y, yCols, (*Panel)(c.floats(len(Panel{}))))
		c.check(got, func(i int) float32 {
			for row := range rows {
				want[i] += x[row*stride+i/yCols] * y[row*yCols+i%yCols]
			}
			return want[i]
		})
	})
}

func TestElementwise(t *testing.T) {
	try(t, func(c *trial) {
		rows, cols := c.upTo(11), c.upTo(35)
		a, b, got := c.floats(rows*cols), c.floats(cols), c.floats(rows*cols)
		Add(got, a, b)
		c.check(got, func(i int) float32 { return a[i] + b[i%cols] })
		Mul(got, a, b)
		c.check(got, func(i int) float32 { return a[i] * b[i%cols] })
		Gate(got, a, b)
		c.check(got, func(i int) float32 { return min(max(a[i], 0), 1) * b[i%cols] })
		ReLU(got, a)
		c.check(got, func(i int) float32 { return max(a[i], 0) })

		want := slices.Clone(b)
		for i, v := range a {
			want[i%cols] += v
		}
		AddRows(b, a)
		require.Equal(c, want, b)
	})
}

func TestCombine(t *testing.T) {
	try(t, func(c *trial) {
		got, weights, stride := c.floats(8*c.upTo(5)), c.floats(c.upTo(5)), c.upTo(50)
		src := c.floats((len(weights)-1)*stride + len(got))
		Combine(got, src, weights, stride)
		c.check(got, func(i int) (sum float32) {
			for j, w := range weights {
				sum += w * src[j*stride+i]
			}
			return sum
		})
	})
}

// runs gives runs whose lengths are multiples of unit, and each of their elements' place in the image, or -1.
func (c *trial) runs(size, unit int) (runs []Run, places []int) {
	for range c.upTo(6) {
		length := unit * c.upTo(size/unit)
		offsets := []int{-1, 0, size - length, c.IntN(size - length + 1)}
		offset := offsets[c.IntN(len(offsets))]
		runs = append(runs, Run{int32(offset), int32(length)})
		for i := range length {
			places = append(places, offset+i*min(offset+1, 1))
		}
	}
	return runs, places
}

func TestGatherAndScatter(t *testing.T) {
	try(t, func(c *trial) {
		image := c.floats(7 + c.upTo(40))
		for _, unit := range []int{1, Slack} {
			runs, places := c.runs(len(image), unit)
			got, padded := c.floats(len(places)+Slack-unit), append([]float32{0}, image...)
			Gather(got, image, runs)
			c.check(got[:len(places)], func(i int) float32 { return padded[1+places[i]] })
		}

		runs, places := c.runs(len(image), 8)
		src, want := c.floats(len(places)), append([]float32{0}, image...)
		for i, place := range places {
			want[1+place] += src[i]
		}
		ScatterAdd(image, src, runs)
		require.Equal(c, want[1:], image)
	})
}

func TestMaxPool(t *testing.T) {
	try(t, func(c *trial) {
		pixels, count, channels, area := c.upTo(7), c.upTo(9), 8*c.upTo(3), c.upTo(12)
		image, dImage := c.floats(area*channels), c.floats(area*channels)
		got, dy := c.floats(pixels*channels), c.floats(pixels*channels)
		taps := make([]int32, pixels*count)
		for i := range taps {
			taps[i] = int32(c.IntN(area) * channels)
		}
		want := slices.Clone(dImage)
		MaxPool(got, image, taps, channels)
		AddMaxPoolGradient(dImage, dy, image, taps, channels)
		c.check(got, func(i int) float32 {
			channel := int32(i % channels)
			byValue := func(a, b int32) int { return int(image[a+channel] - image[b+channel]) }
			first := slices.MaxFunc(taps[i/channels*count:][:count], byValue)
			want[first+channel] += dy[i]
			return image[first+channel]
		})
		require.Equal(c, want, dImage)
	})
}
