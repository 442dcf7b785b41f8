// An image transformer, such as ViT or DINOv2, which takes each frame on its own.

package model

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
)

func init() {
	Register(Architecture{
		Name: "vit", Maps: vit, Features: func(e config.Encoder) int { return e.Width },
		Details: map[string]Detail{
			"patch":   {Usual: 16, Least: 1, Most: 64},
			"heads":   {Usual: 4, Least: 1, Most: 64},
			"mlp":     {Usual: 4, Least: 0.25, Most: 16, Fractional: true},
			"epsilon": {Usual: 1e-6, Least: 1e-20, Most: 1, Fractional: true},
		},
	})
}

// vit gives the patches after each of the four stages, and last the class token.
func vit(s Scope, e config.Encoder, clips Map) (stages []Map) {
	patch, frames := int(e.Details["patch"]), clips.N*clips.T
	side := clips.H / patch
	pixels, used := graph.Reshape(clips.Rows, frames, clips.H, clips.W, 3), graph.AxisRange(0, side*patch)
	pixels = graph.Reshape(graph.Slice(pixels, graph.AxisRange(), used, used), frames*side, patch, side, patch*3)
	pixels = graph.Reshape(graph.Transpose(pixels, 1, 2), -1, patch*patch*3)
	embed := s.In("patch_embed", "proj")
	kernel := graph.TransposeAllAxes(embed.Param("weight", Normal(0.02), e.Width, 3, patch, patch), 0, 2, 3, 1)
	x := AddBias(s.timesTransposed(pixels, graph.Reshape(kernel, e.Width, -1)), embed.Param("bias", Constant(0), e.Width))
	class := graph.BroadcastToDims(s.Param("cls_token", Normal(0.02), 1, 1, e.Width), frames, 1, e.Width)
	x = graph.Concatenate([]*graph.Node{class, graph.Reshape(x, frames, -1, e.Width)}, 1)
	x = graph.Reshape(graph.Add(x, s.Param("pos_embed", Normal(0.02), 1, 1+side*side, e.Width)), -1, e.Width)

	tokens := func(from, side int) Map {
		some := graph.SliceAxis(graph.Reshape(x, frames, -1, e.Width), 1, graph.AxisRange(from, from+side*side))
		return MapOf(graph.Reshape(some, clips.N, clips.T, side, side, e.Width))
	}
	block := 0
	for stage, blocks := range e.Blocks {
		for range blocks {
			x = tokenBlock(s.In("blocks", block), e.Details, x, frames)
			block++
		}
		if stage == len(e.Blocks)-1 {
			x = s.In("norm").layerNorm(x, e.Details["epsilon"])
		}
		stages = append(stages, tokens(1, side))
	}
	return append(stages, tokens(0, 1))
}
