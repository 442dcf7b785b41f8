// Self-attention, a head and a few queries at a time, so that the scores never leave the cache.

package fuse

import (
	"math"

	"cate/internal/engine/kernel"
	"cate/internal/engine/trace"
)

// The parts of a row of attention's input.
const queries, keys, values = 0, 1, 2

// attention is the shape of one.
type attention struct {
	sequences, heads int
	length, padded   int // a sequence's tokens, and the columns of its scores
	depth, width     int // the columns of one head, and of them all
	scale            float32
}

func lowerAttention(f trace.Attention, c *trace.Composite) *op {
	a := attention{sequences: f.Sequences, heads: f.Heads, length: rowsOf(c.X) / f.Sequences, width: colsOf(c.X) / 3}
	a.depth, a.padded = a.width/a.heads, kernel.PackedSize(1, a.length)
	a.scale = float32(1 / math.Sqrt(float64(a.depth)))
	if c.DY != nil {
		return a.gradient(c.X, c.DY)
	}
	return a.value(c.X)
}

// part is the rest of qkv from a token's query, key or value for one head. The next token's is 3·width further.
func (a attention) part(qkv []float32, token, part, head int) []float32 {
	return qkv[(3*token+part)*a.width+head*a.depth:]
}

// packedSize is the room for either of the two layouts below.
func (a attention) packedSize() int { return kernel.PackedSize(a.padded, a.depth) }

// asRows lays out one head's keys or values as a right operand [length, depth].
func (a attention) asRows(room, part []float32) kernel.Weights {
	w := kernel.Weights{Rows: a.length, Cols: a.depth, Data: room}
	w.PackRows(part, 3*a.width)
	return w
}

// asColumns lays them out as a right operand [depth, padded].
func (a attention) asColumns(room, part []float32) kernel.Weights {
	w := kernel.Weights{Rows: a.depth, Cols: a.length, Data: room}
	w.PackColumns(part, 3*a.width)
	w.Cols = a.padded
	return w
}

// shares sets dst [rows, padded] to how much each of so many queries reads of each token.
func (a attention) shares(dst, q []float32, k kernel.Weights) {
	kernel.Product(dst, q, 3*a.width, k, kernel.Epilogue{}, nil)
	kernel.Softmax(dst, a.length, a.scale)
}

// value has a row for each token, so the layers that follow it share its loop.
func (a attention) value(x *trace.Node) *op {
	prepare := func(s *shared, whole [][]float32) body {
		qkv, count, size := whole[0], a.sequences*a.heads, a.packedSize()
		room, k, v := s.floats(2*count*size), make([]kernel.Weights, count), make([]kernel.Weights, count)
		s.forEach(count, len(qkv), func(_, i int) {
			first, head := i/a.heads*a.length, i%a.heads
			k[i] = a.asColumns(room[2*i*size:], a.part(qkv, first, keys, head))
			v[i] = a.asRows(room[(2*i+1)*size:], a.part(qkv, first, values, head))
		})
		return func(t tile, dst []float32, _ [][]float32) {
			t.byImage(a.length, func(sequence, from, to, row int) {
				rows := to - from
				shares, mixed := t.scratch[:rows*a.padded], t.scratch[rows*a.padded:][:rows*a.depth]
				for head := range a.heads {
					a.shares(shares, a.part(qkv, t.from+row, queries, head), k[sequence*a.heads+head])
					kernel.Product(mixed, shares, a.padded, v[sequence*a.heads+head], kernel.Epilogue{}, nil)
					copyRows(dst[row*a.width+head*a.depth:], a.width, mixed, a.depth, rows, a.depth)
				}
			})
		}
	}
	return &op{form: "attention", rows: rowsOf(x), whole: sources(x), scratch: a.padded + a.depth, prepare: prepare}
}

// gradient computes the shares again. A row of its loop is one head of one sequence, because every query adds to the
// gradient of every key and value.
func (a attention) gradient(x, dy *trace.Node) *op {
	const most = minTile // queries at a time
	size, stride := a.packedSize(), 3*a.width
	oneHead := func(t tile, dx, qkv, dy []float32, first, head int) {
		take := func(n int) []float32 {
			taken := t.scratch[:n]
			t.scratch = t.scratch[n:]
			return taken
		}
		k, v := a.part(qkv, first, keys, head), a.part(qkv, first, values, head)
		kT, vT, kRows := a.asColumns(take(size), k), a.asColumns(take(size), v), a.asRows(take(size), k)
		allShares, allScores, allNarrow := take(most*a.padded), take(most*a.padded), take(most*a.depth)
		dk, dv := take(a.length*a.depth), take(a.length*a.depth)
		clear(dk)
		clear(dv)
		for token := first; token < first+a.length; token += most {
			rows, q := min(most, first+a.length-token), a.part(qkv, token, queries, head)
			shares, dScores, narrow := allShares[:rows*a.padded], allScores[:rows*a.padded], allNarrow[:rows*a.depth]
			a.shares(shares, q, kT)

			copyRows(narrow, a.depth, dy[token*a.width+head*a.depth:], a.width, rows, a.depth)
			kernel.AddOuter(dv, shares, a.padded, narrow, a.depth, t.panel)
			kernel.Product(dScores, narrow, a.depth, vT, kernel.Epilogue{}, nil)
			kernel.SoftmaxGradient(dScores, shares, a.padded, a.scale)

			copyRows(narrow, a.depth, q, stride, rows, a.depth)
			kernel.AddOuter(dk, dScores, a.padded, narrow, a.depth, t.panel)
			kernel.Product(narrow, dScores, a.padded, kRows, kernel.Epilogue{}, nil)
			copyRows(a.part(dx, token, queries, head), stride, narrow, a.depth, rows, a.depth)
		}
		copyRows(a.part(dx, first, keys, head), stride, dk, a.depth, a.length, a.depth)
		copyRows(a.part(dx, first, values, head), stride, dv, a.depth, a.length, a.depth)
	}
	return &op{
		form: "attention-gradient",
		kind: scatter, rows: a.sequences * a.heads, pixels: 1, whole: sources(x, dy),
		tileScratch: 3*size + most*(2*a.padded+a.depth) + 2*a.length*a.depth,
		prepare: func(_ *shared, whole [][]float32) body {
			return func(t tile, dx []float32, _ [][]float32) {
				for i := t.from; i < t.to; i++ {
					oneHead(t, dx, whole[0], whole[1], i/a.heads*a.length, i%a.heads)
				}
			}
		},
	}
}

// copyRows copies a matrix [rows, cols] between two places whose rows start so far apart.
func copyRows(dst []float32, dstStride int, src []float32, srcStride, rows, cols int) {
	for i := range rows {
		copy(dst[i*dstStride:][:cols], src[i*srcStride:])
	}
}
