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
	places := sinusoids(clips.Rows.Graph(), patches.T, int(e.Details["grid"]), e.Width)
	places = graph.Reshape(resizeGrid(places, patches.H, true), -1, patches.T, e.Width)
	places = graph.Reshape(graph.Transpose(places, 0, 1), 1, -1, e.Width)
	tokens := graph.Add(graph.Reshape(patches.Rows, patches.N, -1, e.Width), places)

	pool := e.Details["pool"]
	for _, tokens = range tokenStages(s, e, tokens, pool == PoolNormMean || pool == PoolNormFirst) {
		stages = append(stages, patches.With(graph.Reshape(tokens, -1, e.Width)))
	}
	features := stages[len(stages)-1].Mean()
	switch pool {
	case PoolMeanNorm:
		features = s.In("fc_norm").LayerNorm(features) // transformers leaves its epsilon at PyTorch's default
	case PoolNormFirst:
		features = graph.SliceAxis(tokens, 1, graph.AxisRange(0, 1))
	}
	return append(stages, MapOf(graph.Reshape(features, patches.N, 1, 1, 1, e.Width)))
}

// sinusoids gives the positions [grid, grid, steps·width]. They count patches in reading order, frame after frame. A
// clip of another size has them resized: counting its own patches would move every row but the first.
func sinusoids(g *graph.Graph, steps, grid, width int) *graph.Node {
	rates := make([]float64, width)
	for c := range rates {
		rates[c] = math.Pow(10000, -float64(c-c%2)/float64(width))
	}
	waves := [2]func(float64) float64{math.Sin, math.Cos}
	table := make([]float32, 0, grid*grid*steps*width)
	for place := range grid * grid {
		for step := range steps {
			for c, rate := range rates {
				table = append(table, float32(waves[c%2](float64(step*grid*grid+place)*rate)))
			}
		}
	}
	return graph.Reshape(graph.Const(g, table), grid, grid, -1)
}
