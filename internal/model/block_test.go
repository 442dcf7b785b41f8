package model

import (
	"strings"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/engine/kernel"
	"cate/internal/tensor"
)

func TestABlocksFirstTokensAreThoseOfTheWhole(t *testing.T) {
	const n, length, width = 3, 5, 16
	block := func(s Scope, x *graph.Node) (all, first *graph.Node) {
		return tokenBlock(s, config.Details{"heads": 2, "mlp": 4, "epsilon": 1e-6}, x, n)
	}
	spec, err := Declare(func(s Scope, zeros func(...int) *graph.Node) *graph.Node {
		all, _ := block(s, zeros(n*length, width))
		return all
	})
	require.NoError(t, err)
	in := engine.Merge(spec.Init(1), tensor.Named{"x": noise(0, n*length, width)})
	out := onCPU(t, in, func(s Scope, in engine.Nodes) engine.Nodes {
		all, first := block(s, in["x"])
		return engine.Nodes{"all": all, "first": first}
	})
	for i := range n {
		require.InDeltaSlice(t, out["all"].Data[i*length*width:][:width], out["first"].Data[i*width:][:width], 1e-5)
	}
}

// A block that misses a fused form is still right, only slow.
func TestEachBlockOfAFrozenTransformerIsOneLoop(t *testing.T) {
	if !kernel.Available || !kernel.HasRows {
		t.Skip("this CPU or this build has no fused loops for transformers")
	}
	s := patchSettings(VideoMAE)
	s.Blocks = []int{1, 2, 1, 1}
	spec, err := EncoderSpec(s)
	require.NoError(t, err)
	d, err := engine.Open(engine.Options{Device: "cpu"})
	require.NoError(t, err)
	defer d.Close()
	frozen, err := Freeze(d, &File{Settings: s, Weights: spec.Init(1)})
	require.NoError(t, err)
	_, err = frozen.Features(make([]byte, frozen.ClipBytes()))
	require.NoError(t, err)

	var plan strings.Builder
	require.NoError(t, d.WritePlans(&plan))
	blocks := 0
	for line := range strings.Lines(plan.String()) {
		if strings.Contains(line, "attention") {
			require.Regexp(t, `loop.* attention.* standardise.* gelu.* product\+bias\+addend`, line)
			blocks++
		}
	}
	require.Equal(t, 5, blocks)
}
