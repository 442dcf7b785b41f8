// An image transformer, such as ViT or DINOv2, which takes each frame on its own.

package model

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
)

// ViT names the image transformer.
const ViT = "vit"

func init() {
	Register(Architecture{
		Pace: transformerPace,
		Name: ViT, Maps: vit, Features: func(e config.Encoder) int { return e.Width },
		Details: patchDetails(map[string]Detail{
			"registers": {Most: 64}, // tokens that belong to no place, besides the class token
			"antialias": {Most: 1},  // how positions are resized
		}),
	})
}

// vit gives the patches after each of the four stages, and last the class token.
func vit(s Scope, e config.Encoder, clips Map) (stages []Map) {
	grid, registers := int(e.Details["grid"]), int(e.Details["registers"])
	patches := embedPatches(s, e, clips)
	frames := patches.N * patches.T

	positions := s.Param("pos_embed", Normal(0.02), 1, 1+grid*grid, e.Width)
	places := graph.Reshape(graph.SliceAxis(positions, 1, graph.AxisRangeToEnd(1)), grid, grid, e.Width)
	places = resizeGrid(places, patches.H, e.Details["antialias"] == 1)
	placed := graph.Add(graph.Reshape(patches.Rows, frames, -1, e.Width), graph.Reshape(places, 1, -1, e.Width))

	lead := s.Param("cls_token", Normal(0.02), 1, 1, e.Width)
	lead = graph.Add(lead, graph.SliceAxis(positions, 1, graph.AxisRange(0, 1)))
	if registers > 0 {
		lead = graph.Concatenate([]*graph.Node{lead, s.Param("reg_token", Normal(0.02), 1, registers, e.Width)}, 1)
	}
	tokens := graph.Concatenate([]*graph.Node{graph.BroadcastToDims(lead, frames, 1+registers, e.Width), placed}, 1)

	outputs, class := tokenStages(s, e, tokens, true)
	for _, x := range outputs {
		x = graph.SliceAxis(x, 1, graph.AxisRangeToEnd(1+registers))
		stages = append(stages, patches.With(graph.Reshape(x, -1, e.Width)))
	}
	return append(stages, MapOf(graph.Reshape(class, patches.N, patches.T, 1, 1, e.Width)))
}
