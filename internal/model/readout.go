// A read-out that keeps where and when. The encoder's features average its last stage over space and time, and so
// lose most of what it knows. A description keeps every stage: on a coarse grid of places, for the whole video and for
// successive parts of it; and, wherever it happens, which channels fire together. docs/formats.md specifies it, since
// stored classifiers take it.

package model

import (
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
)

const (
	// Parts is how many successive parts of a video are kept apart.
	Parts = 8
	// MostWindows is how many a description may be made from.
	MostWindows = 64
	// A stage's grid is the finest of up to mostSide places a side that divides its map, within mostPerFrame numbers.
	mostSide, mostPerFrame = 4, 2048
)

// Readout says that a classifier takes descriptions, and how they were made.
type Readout struct {
	Windows int `json:"windows"` // evenly spaced in a video
	Ticks   int `json:"ticks"`   // the median length of the videos that it learnt from
}

// A Grid is the shape of one stage of one clip, after pooling.
type Grid struct {
	Frames, Side, Channels int
	Stream, Stage          int  // both from 0; each stream counts its own stages
	Frozen                 bool // the stage is a backbone's
}

// PerFrame is how many numbers a grid has for each frame.
func (g Grid) PerFrame() int { return g.Side * g.Side * g.Channels }

func gridOf(m Map) Grid {
	g := Grid{Frames: m.T, Side: mostSide, Channels: m.Channels(), Stream: m.Stream, Frozen: m.Frozen}
	for g.Side > 1 && (m.H%g.Side != 0 || m.W%g.Side != 0 || g.PerFrame() > mostPerFrame) {
		g.Side--
	}
	return g
}

// Grids are those of an encoder's stages.
type Grids []Grid

// GridsOf gives the grids that Pool makes of this encoder's maps.
func GridsOf(settings config.Settings) (grids Grids, err error) {
	_, err = Declare(func(s Scope, zeros func(...int) *graph.Node) *graph.Node {
		s.Norm = Frozen
		var pooled *graph.Node
		pooled, grids = Pool(Maps(s, settings.Encoder, zeros(ClipDims(settings.Clip, 1)...)))
		return pooled
	})
	return grids, err
}

// PerClip is the length of a clip's row from Pool.
func (gs Grids) PerClip() (n int) {
	for _, g := range gs {
		n += g.Frames*g.PerFrame() + g.Pairs()
	}
	return n
}

// PerVideo is the length of a description.
func (gs Grids) PerVideo() (n int) {
	for _, g := range gs {
		n += (1+Parts)*g.PerFrame() + g.Pairs()
	}
	return n
}

// Pool gives, for each stage, its means over the cells of its grid and its mean products: float32 [N, PerClip].
func Pool(stages []Map) (*graph.Node, Grids) {
	var rows []*graph.Node
	grids := make(Grids, len(stages))
	for i, m := range stages {
		g := gridOf(m)
		if i > 0 && grids[i-1].Stream == g.Stream {
			g.Stage = grids[i-1].Stage + 1
		}
		cells := engine.Float32(m.Rows)
		pixels := graph.Reshape(cells, m.N, -1, g.Channels)
		if m.H > g.Side || m.W > g.Side {
			cells = graph.ReduceMean(graph.Reshape(cells, m.N*m.T*g.Side, m.H/g.Side, m.W*g.Channels), 1)
			cells = graph.ReduceMean(graph.Reshape(cells, -1, m.W/g.Side, g.Channels), 1)
		}
		rows, grids[i] = append(rows, graph.Reshape(cells, m.N, -1)), g
		if g.Pairs() > 0 {
			rows = append(rows, g.products(pixels))
		}
	}
	return graph.Concatenate(rows, 1), grids
}

// Describe turns the pooled windows [V·K, PerClip] of V videos into descriptions [V, PerVideo]. spans [K, 2] has where
// each of a video's K windows starts and ends, in fractions of its length; past 1, a window has looped.
//
// For each stage, a description has the whole video's mean, how each part differs from that, and the pairs. Square
// roots keep a burst of motion from outweighing the rest.
func (gs Grids) Describe(pooled, spans *graph.Node) *graph.Node {
	var all []*graph.Node
	for _, b := range gs.blocks(pooled, spans, Parts) {
		all = append(all, b.whole, b.changes)
		if b.pairs != nil {
			all = append(all, b.pairs)
		}
	}
	return graph.Concatenate(all, 1)
}

// stageBlocks are [V, PerFrame], [V, parts·PerFrame] and [V, Pairs], or nil if there are no pairs.
type stageBlocks struct{ whole, changes, pairs *graph.Node }

func (gs Grids) blocks(pooled, spans *graph.Node, parts int) (blocks []stageBlocks) {
	videos, first := pooled.Shape().Dim(0)/spans.Shape().Dim(0), 0
	// next takes a stage's next columns, as so many frames of a window, to their means [V, 1+parts, width].
	next := func(frames, width, parts int) *graph.Node {
		columns := graph.SliceAxis(pooled, 1, graph.AxisRange(first, first+frames*width))
		first += frames * width
		return graph.Einsum("vtf,pt->vpf", graph.Reshape(columns, videos, -1, width), partWeights(spans, frames, parts))
	}
	whole := func(means *graph.Node) *graph.Node { return graph.SliceAxis(means, 1, graph.AxisRange(0, 1)) }
	flat := func(x *graph.Node) *graph.Node { return graph.Reshape(x, videos, -1) }
	for _, g := range gs {
		means := next(g.Frames, g.PerFrame(), parts)
		roots := signedRoot(means)
		changes := graph.Sub(graph.SliceAxis(roots, 1, graph.AxisRangeToEnd(1)), whole(roots))
		b := stageBlocks{whole: flat(whole(roots)), changes: flat(changes)}
		if g.Pairs() > 0 {
			b.pairs = g.pairsBlock(flat(whole(next(1, g.Pairs(), 1))), flat(whole(means)))
		}
		blocks = append(blocks, b)
	}
	return blocks
}

// partWeights gives [1+parts, K·frames], each row of which sums to 1. The first is even. In the others, a frame is
// shared between the two parts whose middles are nearest, and a part with no frame is like the whole.
func partWeights(spans *graph.Node, frames, parts int) *graph.Node {
	g := spans.Graph()
	within, middles, slopes := make([]float32, frames), make([]float32, 1+parts), make([]float32, 1+parts)
	for t := range within {
		within[t] = (float32(t) + 0.5) / float32(frames)
	}
	for p := range parts {
		middles[1+p], slopes[1+p] = float32(p), 1
	}
	constant := func(values []float32, dims ...int) *graph.Node {
		return graph.Reshape(graph.ConstAsDType(g, dtypes.Float32, values), dims...)
	}
	from, to := graph.SliceAxis(spans, 1, graph.AxisRange(0, 1)), graph.SliceAxis(spans, 1, graph.AxisRange(1, 2))
	times := graph.Reshape(graph.Add(from, graph.Mul(graph.Sub(to, from), constant(within, 1, frames))), 1, -1)
	times = graph.Sub(times, graph.Floor(times))
	place := graph.MinScalar(graph.MaxScalar(graph.AddScalar(graph.MulScalar(times, parts), -0.5), 0), parts-1)
	distance := graph.Mul(graph.Abs(graph.Sub(place, constant(middles, 1+parts, 1))), constant(slopes, 1+parts, 1))
	weights := graph.MaxScalar(graph.OneMinus(distance), 1e-6)
	return graph.Div(weights, graph.Reshape(graph.ReduceSum(weights, 1), 1+parts, 1))
}

func signedRoot(x *graph.Node) *graph.Node { return graph.Mul(graph.Sign(x), graph.Sqrt(graph.Abs(x))) }
