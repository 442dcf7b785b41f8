// What transformers over patches share: their details, the patches, and the stages of blocks.

package model

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
)

// IsTransformer reports whether e is a transformer over patches.
func IsTransformer(e config.Encoder) bool { return e.Architecture == ViT || e.Architecture == VideoMAE }

// patchDetails adds the details of every such transformer to its own.
func patchDetails(own map[string]Detail) map[string]Detail {
	maps.Copy(own, map[string]Detail{
		"patch":   {Usual: 16, Least: 1, Most: 64},  // pixels a side
		"grid":    {Usual: 14, Least: 1, Most: 128}, // positions a side, which are resized to the clip's patches
		"heads":   {Usual: 4, Least: 1, Most: 64},
		"mlp":     {Usual: 4, Least: 0.25, Most: 16, Fractional: true},
		"epsilon": {Usual: 1e-6, Least: 1e-20, Most: 1, Fractional: true},
	})
	return own
}

// embedPatches is a convolution whose stride is its size. A patch spans one frame, or as many as tubelet gives. Pixels
// and frames beyond the last whole patch are left out, as in PyTorch.
func embedPatches(s Scope, e config.Encoder, clips Map, tubelet ...int) Map {
	patch, span := int(e.Details["patch"]), 1
	if len(tubelet) > 0 {
		span = tubelet[0]
	}
	switch {
	case clips.H < patch:
		panic(fmt.Errorf("size (%d) must be at least the detail patch (%d)", clips.H, patch))
	case clips.T < span:
		panic(fmt.Errorf("frames (%d, after any motion) must be at least the detail tubelet (%d)", clips.T, span))
	}
	steps, side := clips.T/span, clips.H/patch
	used := graph.AxisRange(0, side*patch)
	x := graph.Reshape(clips.Rows, clips.N, clips.T, clips.H, clips.W, 3)
	if steps*span < clips.T || side*patch < clips.H {
		x = graph.Slice(x, graph.AxisRange(), graph.AxisRange(0, steps*span), used, used)
	}
	x = graph.Reshape(x, clips.N*steps, span, side, patch, side, patch*3)
	x = graph.Reshape(graph.TransposeAllAxes(x, 0, 2, 4, 1, 3, 5), -1, span*patch*patch*3)

	s = s.In("patch_embed", "proj")
	kernel := s.Param("weight", Normal(0.02), slices.Concat([]int{e.Width, 3}, tubelet, []int{patch, patch})...)
	kernel = graph.Reshape(graph.Transpose(graph.Reshape(kernel, e.Width, 3, -1), 1, 2), e.Width, -1)
	rows := AddBias(s.timesTransposed(engine.Tokens(x), kernel), s.Param("bias", Constant(0), e.Width))
	return Map{Rows: rows, N: clips.N, T: steps, H: side, W: side}
}

// tokenStages gives the tokens [n, L, width] after each stage's blocks. With norm, the last stage ends in a layer norm.
// It also gives the last stage's first tokens [n, width], which cost less than a slice of them all.
func tokenStages(s Scope, e config.Encoder, tokens *graph.Node, norm bool) (outputs []*graph.Node, first *graph.Node) {
	heads := int(e.Details["heads"])
	if e.Width%heads != 0 {
		panic(fmt.Errorf("width (%d) must be a multiple of the detail heads (%d)", e.Width, heads))
	}
	x, n, block := graph.Reshape(tokens, -1, e.Width), tokens.Shape().Dim(0), 0
	for stage, blocks := range e.Blocks {
		for range blocks {
			x, first = tokenBlock(s.In("blocks", block), e.Details, x, n)
			block++
		}
		if norm && stage == len(e.Blocks)-1 {
			x = s.In("norm").layerNorm(x, e.Details["epsilon"])
			first = s.In("norm").layerNorm(first, e.Details["epsilon"])
		}
		outputs = append(outputs, graph.Reshape(x, n, -1, e.Width))
	}
	return outputs, first
}
