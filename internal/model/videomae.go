// VideoMAE's encoder: a transformer over all of a clip's patches, each of which spans a few frames.

package model

import (
	"math"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
)

// VideoMAE names the video transformer.
const VideoMAE = "videomae"

// The values of VideoMAE's detail "pool", which says how the last block's tokens become the features.
const (
	PoolMean      = iota // their mean
	PoolNormMean         // a layer norm, then their mean
	PoolMeanNorm         // their mean, then a layer norm
	PoolNormFirst        // a layer norm, then the first token
)

func init() {
	Register(Architecture{
		Pace: transformerPace,
		Name: VideoMAE, Maps: videoMAE, Features: func(e config.Encoder) int { return e.Width },
		Details: patchDetails(map[string]Detail{
			"tubelet": {Usual: 2, Least: 1, Most: 16}, // frames in a patch
			"pool":    {Usual: PoolNormMean, Most: PoolNormFirst},
		}),
	})
}

// videoMAE gives the patches after each of the four stages, and last the features, as a map of one pixel.
func videoMAE(s Scope, e config.Encoder, clips Map) (stages []Map) {
	patches := embedPatches(s, e, clips, int(e.Details["tubelet"]))
	places := sinusoids(patches, int(e.Details["grid"]))
	tokens := graph.Add(graph.Reshape(patches.Rows, patches.N, -1, e.Width), places)

	pool := e.Details["pool"]
	outputs, first := tokenStages(s, e, tokens, pool == PoolNormMean || pool == PoolNormFirst)
	for _, tokens := range outputs {
		stages = append(stages, patches.With(graph.Reshape(tokens, -1, e.Width)))
	}
	features := stages[len(stages)-1].Mean()
	switch pool {
	case PoolMeanNorm:
		features = s.In("fc_norm").LayerNorm(features) // transformers leaves its epsilon at PyTorch's default
	case PoolNormFirst:
		features = first
	}
	return append(stages, MapOf(graph.Reshape(features, patches.N, 1, 1, 1, e.Width)))
}

// sinusoids gives the patches' positions [1, T·H·W, C]. They count a grid's places in reading order, frame after frame.
// A clip of another size has them resized: counting its own patches would move every row but the first.
//
// A position's angle is the sum of its frame's, its row's and its column's, so three small tables make the whole.
func sinusoids(patches Map, grid int) *graph.Node {
	g, width := patches.Rows.Graph(), patches.Channels()
	// along gives an axis of count positions that lie step apart, resized to the one of dims that is not 1.
	along := func(count, step int, phase float64, dims ...int) angles {
		table := func(wave func(float64) float64) *graph.Node {
			x := graph.Const(g, waveTable(wave, count, step, width, phase))
			return graph.Reshape(resizeRows(x, slices.Max(dims), true), append(dims, width)...)
		}
		return angles{table(math.Sin), table(math.Cos)}
	}
	frames := along(patches.T, grid*grid, 0, patches.T, 1, 1)
	rows, columns := along(grid, grid, 0, 1, patches.H, 1), along(grid, 1, math.Pi/2, 1, 1, patches.W)
	return graph.Reshape(frames.plus(rows).plus(columns).sin, 1, -1, width)
}

// waveTable gives [count, width] for every step-th position. Odd channels are ahead of the even ones by a phase.
func waveTable(wave func(float64) float64, count, step, width int, phase float64) [][]float32 {
	table := make([][]float32, count)
	for row := range table {
		for c := range width {
			rate := math.Pow(10000, -float64(c-c%2)/float64(width))
			table[row] = append(table[row], float32(wave(float64(row*step)*rate+float64(c%2)*phase)))
		}
	}
	return table
}

// angles are held as their sines and cosines, since float32 is too coarse for large ones.
type angles struct{ sin, cos *graph.Node }

func (a angles) plus(b angles) angles {
	return angles{
		sin: graph.Add(graph.Mul(a.sin, b.cos), graph.Mul(a.cos, b.sin)),
		cos: graph.Sub(graph.Mul(a.cos, b.cos), graph.Mul(a.sin, b.sin)),
	}
}
