package train

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/engine/enginetest"
	"cate/internal/tensor"
)

// The plain form is the algorithm in the documentation of torch.optim.AdamW, in float64.
func TestAdamWFollowsPyTorchsFormula(t *testing.T) {
	const size, rate, lr = 4, 20, 0.02
	g := loadGolden(t, openDevice(t, engine.Options{Device: "cpu"}))
	r := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	optimiser, err := chooseOptimiser(config.Training{Optimiser: "adamw", WeightDecay: 1e-4}, "lars")
	require.NoError(t, err)
	for i, dims := range [][]int{{2, 2}, {1, size}, {size}, {1, 2, 2}} {
		decay := []float64{0.1, 0.1, 0, 0}[i]
		zeros := tensor.Tensor{Dims: dims, Data: make([]float32, size)}
		state := tensor.Named{"weight": {Dims: dims, Data: []float32{1, -2, 3, 4}}, "mean": zeros, "square": zeros}
		w, m, v := [size]float64{1, -2, 3, 4}, [size]float64{}, [size]float64{}
		for step := 1.0; step <= 5; step++ {
			gradient := []float32{float32(r.NormFloat64()), float32(r.NormFloat64()), 1e-8, 0}
			in := engine.Merge(state, tensor.Named{
				"gradient": {Dims: dims, Data: gradient},
				"rate":     {Data: []float32{rate}},
				"step":     {Data: []float32{float32(step)}},
			})
			state = g.evaluate(in, func(in engine.Nodes) engine.Nodes {
				weight, slots := optimiser.Update(Update{in["weight"], in["gradient"], in, in["rate"], in["step"]})
				return engine.Merge(slots, engine.Nodes{"weight": weight})
			})
			for i, given := range gradient {
				w[i] -= lr * decay * w[i]
				m[i] = 0.9*m[i] + 0.1*float64(given)
				v[i] = 0.999*v[i] + 0.001*float64(given)*float64(given)
				w[i] -= lr * m[i] / (1 - math.Pow(0.9, step)) / (math.Sqrt(v[i]/(1-math.Pow(0.999, step))) + 1e-8)
			}
			require.InDeltaSlice(t, w[:], state["weight"].Data, 1e-5)
		}
	}
}
