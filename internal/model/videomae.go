// VideoMAE's encoder: a transformer over all of a clip's patches, each of which spans a few frames.

package model

import (
	"math"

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
// A position's angle is its place's plus its frame's, so the sum of angles makes the table from small ones.
func sinusoids(patches Map, grid int) *graph.Node {
	width := patches.Channels()
	rates := make([]float64, width)
	for c := range rates {
		rates[c] = math.Pow(10000, -float64(c-c%2)/float64(width))
	}
	// waves gives [rows, C] at every step-th position. Odd channels are ahead of the even ones by a phase.
	waves := func(wave func(float64) float64, rows, step int, phase float64) *graph.Node {
		table := make([]float32, 0, rows*width)
		for row := range rows {
			for c, rate := range rates {
				table = append(table, float32(wave(float64(row*step)*rate+float64(c%2)*phase)))
			}
		}
		return graph.Const(patches.Rows.Graph(), table)
	}
	term := func(ofPlace, ofFrame func(float64) float64) *graph.Node {
		space := resizeGrid(graph.Reshape(waves(ofPlace, grid*grid, 1, math.Pi/2), grid, grid, width), patches.H, true)
		time := waves(ofFrame, patches.T, grid*grid, 0)
		return graph.Mul(graph.Reshape(space, 1, -1, width), graph.Reshape(time, -1, 1, width))
	}
	return graph.Reshape(graph.Add(term(math.Sin, math.Cos), term(math.Cos, math.Sin)), 1, -1, width)
}
