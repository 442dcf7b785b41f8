package engine

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/engine/enginetest"
	"cate/internal/engine/kernel"
	"cate/internal/tensor"
)

// formsRun lists the fused forms of all that the device has compiled.
func formsRun(d *Device) (forms []string) {
	for f := range d.functions.Range {
		for _, c := range f.(*Function).compiled {
			for _, step := range c.program.Steps() {
				for _, op := range step.Ops {
					forms = append(forms, op.Name)
				}
			}
		}
	}
	return forms
}

func TestATransformersFusedFormsEqualPlainOnes(t *testing.T) {
	for i, c := range []struct{ n, length, heads, depth int }{
		{3, 17, 2, 16},
		{2, 257, 2, 64}, // keys in two parts, and tiles that span sequences
		{1, 530, 1, 8},
		{41, 5, 3, 8},
		{2, 2, 4, 2},
		{3, 16, 8, 5},
		{2, 97, 3, 7}, // rows that do not fill vectors, which are left to the backend
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			rng, width := rand.New(rand.NewPCG(enginetest.Seed(t), uint64(i))), c.heads*c.depth
			in := tensor.Named{
				"tokens": random(rng, c.n*c.length, width), "gain": random(rng, 1, width),
				"qkv": random(rng, width, 3*width), "out": random(rng, width, width),
			}
			net := func(_ Ops, in Nodes) node {
				x := Tokens(graph.AddScalar(in["tokens"], 3))
				normal := graph.Mul(Standardise(x, 0.01), in["gain"])
				mixed := Attend(MatMul(normal, graph.MulScalar(in["qkv"], 0.2)), c.n, c.heads)
				return graph.Add(x, GELU(MatMul(mixed, in["out"])))
			}
			plain, fused := openCPU(t), openCPU(t)
			plain.workers = 0
			requireClose(t, withGradients(t, plain, in, net), withGradients(t, fused, in, net))

			if !kernel.Available || !kernel.HasRows || width%kernel.Lanes != 0 {
				return
			}
			forms := formsRun(fused)
			require.Subset(t, forms, []string{"gelu", "gelu-gradient", "standardise", "standardise-gradient"})
			require.NotContains(t, forms, "Erf")
			require.Subset(t, forms, []string{"attention", "attention-gradient"})
			require.NotContains(t, forms, "ReduceMax")
		})
	}
}
