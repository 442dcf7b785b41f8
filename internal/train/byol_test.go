package train

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/engine/enginetest"
	"cate/internal/model"
	"cate/internal/tensor"
)

// byolFixture is the golden network, with a momentum copy that is not the same as it.
func byolFixture(t *testing.T, d *engine.Device, views int) (*golden, tensor.Named) {
	g := loadGolden(t, d)
	c := &g.settings
	c.Objective, c.Views, c.Size, c.Dropout, c.Seed = BYOL, views, 16, config.Rates{"crop": 0.5}, enginetest.Seed(t)
	task, err := Pretraining(*c, g.pipeline, 0)
	require.NoError(t, err)
	spec, err := task.Spec(*c, g.pipeline)
	require.NoError(t, err)
	return g, engine.Merge(spec.Init(c.Seed), model.Part("encoder", g.weights()))
}

func gaussian(t *testing.T, name string, rows, width int) tensor.Tensor {
	r, x := augment.Rand(enginetest.Seed(t), name), tensor.Tensor{Dims: []int{rows, width}}
	for range rows * width {
		x.Data = append(x.Data, float32(r.NormFloat64()))
	}
	return x
}

// randomBatch has random features and targets, and each view's differences in τ.
func randomBatch(t *testing.T, g *golden) tensor.Named {
	c := g.settings
	n, width := c.Views*c.Batch, model.Features(c.Encoder)
	draw := func(view, slot int) augment.View {
		return g.pipeline.Draw(augment.Source{Width: 4, Height: 3, Ticks: 40}, int(c.Seed), slot, view)
	}
	delta := tensor.Tensor{Dims: []int{n, c.Views * g.pipeline.Width()}}
	for row := range n {
		for i := range c.Views {
			delta.Data = append(delta.Data, g.pipeline.Delta(draw(i, row%c.Batch), draw(row/c.Batch, row%c.Batch))...)
		}
	}
	return tensor.Named{"features": gaussian(t, "f", n, width), "targets": gaussian(t, "t", n, width), "delta": delta}
}

func byolLoss(g *golden, in engine.Nodes) (*graph.Node, engine.Nodes) {
	b := Batch{Features: in["features"], Targets: in["targets"], Delta: in["delta"], Masks: engine.Under(maskOf, in)}
	return byol(g.settings, g.pipeline).Loss(model.NewScope(g.device.Ops, model.Local, in), b)
}

func direction(x tensor.Tensor, row int) (z []float64) {
	for _, v := range rowsOf(x, row, x.Dims[0]).Data {
		z = append(z, float64(v))
	}
	floats.Scale(1/floats.Norm(z, 2), z)
	return z
}

// The plain form lists each prediction that is needed, and then scores them one by one, in float64.
func TestBYOLPredictsEachViewFromEveryOther(t *testing.T) {
	for _, views := range []int{2, 3} {
		g, weights := byolFixture(t, openDevice(t, engine.Options{Device: "cpu"}), views)
		c, p, batch := g.settings, g.pipeline, randomBatch(t, g)
		type prediction struct{ from, to, video int }
		var all []prediction
		var sources, told []float32
		for n := range views * views * c.Batch {
			if i, j, video := n/c.Batch/views, n/c.Batch%views, n%c.Batch; i != j {
				all = append(all, prediction{i, j, video})
				sources = append(sources, rowsOf(batch["features"], i*c.Batch+video, views*c.Batch).Data...)
				told = append(told, batch["delta"].Data[((j*c.Batch+video)*views+i)*p.Width():][:p.Width()]...)
			}
		}
		batch["sources"] = tensor.Tensor{Dims: []int{len(all), len(sources) / len(all)}, Data: sources}
		batch["told"] = tensor.Tensor{Dims: []int{len(all), p.Width()}, Data: told}
		masks := engine.Prefixed(maskOf, byol(c, p).Masks(0))
		out := g.evaluate(engine.Merge(weights, batch, masks), func(in engine.Nodes) engine.Nodes {
			_, metrics := byolLoss(g, in)
			scope := model.NewScope(g.device.Ops, model.Local, in)
			tokens := model.Tokens(scope, c.Head, p.Encodings(), in["told"], engine.Under(maskOf, in))
			// Each clip is a source equally often, so these have the statistics of the batch.
			metrics["q"] = model.Project(scope, c.Head, projector(scope, c.Head, in["sources"]), tokens)
			metrics["z"] = projector(scope.In(Kept), c.Head, in["targets"])
			return metrics
		})

		var loss, right float64
		for row, each := range all {
			distance := func(view, video int) float64 {
				return floats.Distance(direction(out["q"], row), direction(out["z"], view*c.Batch+video), 2)
			}
			own, nearestOther := distance(each.to, each.video), math.Inf(1)
			for other := range c.Batch {
				if other != each.video {
					nearestOther = min(nearestOther, distance(each.to, other), distance(each.from, other))
				}
			}
			loss += own * own
			if own < nearestOther {
				right++
			}
		}
		require.InEpsilon(t, loss/float64(len(all)), out["loss"].Data[0], 1e-4)
		require.InDelta(t, 100*right/float64(len(all)), out["accuracy"].Data[0], 1e-3)
	}
}

func TestPerfectPredictionsHaveNoLoss(t *testing.T) {
	g := loadGolden(t, openDevice(t, engine.Options{Device: "cpu"}))
	out := g.evaluate(tensor.Named{"z": gaussian(t, "z", 10, 8)}, func(in engine.Nodes) engine.Nodes {
		views := graph.Split(in["z"], 0, 2)
		predictions := graph.MulScalar(graph.Concatenate([]*graph.Node{views[1], views[0]}, 0), 3)
		loss, accuracy := scorePredictions(predictions, views, orderedPairs(2))
		return engine.Nodes{"loss": loss, "accuracy": accuracy}
	})
	require.InDelta(t, 0, out["loss"].Data[0], 1e-5)
	require.InDelta(t, 100, out["accuracy"].Data[0], 1e-3)
}

func TestNoGradientReachesBYOLsTargets(t *testing.T) {
	const online = "head.projector.out.weight"
	g, weights := byolFixture(t, openDevice(t, engine.Options{Device: "cpu"}), 2)
	out := g.evaluate(engine.Merge(weights, randomBatch(t, g)), func(in engine.Nodes) engine.Nodes {
		loss, _ := byolLoss(g, in)
		return gradientsOf(loss, engine.Nodes{
			"features": in["features"], "online": in[online], "targets": in["targets"], "copy": in[Kept+"."+online],
		})
	})
	require.Zero(t, norm(out["targets"]))
	require.Zero(t, norm(out["copy"]))
	require.Positive(t, norm(out["online"]))
	for view := range 2 {
		require.Greater(t, norm(rowsOf(out["features"], view, 2)), norm(out["features"])/10, "both views predict")
	}
}

func TestEachEncodingChangesBYOLsPredictions(t *testing.T) {
	g, weights := byolFixture(t, openDevice(t, engine.Options{Device: "cpu"}), 2)
	lossWithout := func(name string) float32 {
		batch := randomBatch(t, g)
		from, to := g.pipeline.Span(name)
		for delta := range slices.Chunk(batch["delta"].Data, g.pipeline.Width()) {
			clear(delta[from:to])
		}
		return g.evaluate(engine.Merge(weights, batch), func(in engine.Nodes) engine.Nodes {
			_, metrics := byolLoss(g, in)
			return metrics
		})["loss"].Data[0]
	}
	told := lossWithout("")
	require.Equal(t, told, lossWithout(""))
	require.NotEqual(t, told, lossWithout("crop"))
	require.NotEqual(t, told, lossWithout("time"))
}

func TestTheMomentumCopyFollowsAlongACosine(t *testing.T) {
	g, weights := byolFixture(t, openDevice(t, engine.Options{Device: "cpu"}), 2)
	c := g.settings
	c.Steps = 400
	fresh, err := pretrainer(t, g.device, c, nil).State()
	require.NoError(t, err)
	followed := engine.Merge(model.Part("encoder", fresh), model.Part("head.projector", fresh))
	require.Equal(t, followed, engine.Under(Kept+".", fresh), "it starts as the encoder and the projector")

	s, before := pretrainer(t, g.device, c, weights), weights
	for quarter, momentum := range []float32{0.9, 0.9146447, 0.95, 0.9853553, 1} {
		step := quarter * c.Steps / 4
		in := shareOfNoise(t, s, c, engine.Alone{})
		in.Step = step
		_, after, velocities := takeStep(t, s, in, 1)
		require.Empty(t, model.Part(Kept, velocities))
		want := tensor.Named{}
		for name, old := range model.Part(Kept, before) {
			mixed := slices.Clone(after[name[len(Kept+"."):]].Data)
			for i, v := range old.Data {
				mixed[i] = momentum*v + (1-momentum)*mixed[i]
			}
			want[name] = tensor.Tensor{Dims: old.Dims, Data: mixed}
		}
		requireEach(t, fmt.Sprint("the copy at step ", step), want, after, 1e-4)
		before = after
	}
}

func TestTheMomentumSuitsARunOfAnyLength(t *testing.T) {
	for steps, ofBYOL := range map[int]float64{12_500: 0.03, 31_000: 0.01, 94_000: 0.01, 312_000: 0.004} {
		require.InDelta(t, 0, math.Log2(firstShare(steps)/ofBYOL), 1, "within a factor of two at %d steps", steps)
	}
	for _, steps := range []int{0, 1, 3, 100, 1200, config.MostSteps} {
		require.LessOrEqual(t, firstShare(steps), 1.0)
		if steps >= 100 {
			require.Less(t, math.Pow(1-firstShare(steps), float64(steps)/4), 0.01, "the copy soon forgets its start")
		}
	}
}

// With the encoder's statistics frozen, nothing but rounding may depend on how the batch is cut.
func TestBYOLInMicroBatchesIsTheWholeBatch(t *testing.T) {
	g, weights := byolFixture(t, smooth(openDevice(t, engine.Options{Device: "cpu"})), 2)
	maps.Copy(weights, engine.Prefixed(Kept+".", model.Part("encoder", weights)))
	c := g.settings
	sums := func(group int) tensor.Named {
		c.NormGroup = group
		s := pretrainerWithNorm(t, g.device, c, weights, model.Frozen)
		return sumsOf(t, s, shareOfNoise(t, s, c, engine.Alone{}))
	}
	requireEach(t, "BYOL's sums", sums(6), sums(2), 1e-3)
}

func TestBYOLOnRanksGivesTheGradientsOfOneProcess(t *testing.T) {
	world := asRanks(t, 2)
	if world == nil {
		return
	}
	for _, shape := range []struct{ group, views int }{{8, 2}, {4, 3}} {
		g, weights := byolFixture(t, nil, shape.views)
		c := g.settings
		c.Batch, c.NormGroup = 8, shape.group
		got := stepOnNoise(t, c, weights, world)
		if world.Rank() > 0 {
			continue
		}
		want := stepOnNoise(t, c, weights, engine.Alone{})
		requireEach(t, "ranks' sums", want.sums, got.sums, 1e-3)
		requireEach(t, "ranks' statistics", want.statistics, got.statistics, 1e-3)
	}
}

func TestBYOLIsStuckIfItGuessesWhateverItsLoss(t *testing.T) {
	s := config.Fast()
	low := stuck
	low.loss = [10]float64{}
	require.Empty(t, low.warnings(s, 431, 0.5))
	s.Objective = BYOL
	require.Len(t, low.warnings(s, 431, 0.5), 1)
	s.Steps = 400
	slow := curve{accuracy: [10]float64{3.5, 4, 4.1, 4.2, 4.8, 6.5, 6.6, 6.7, 7, 7.3}} // like a run on generated motion
	require.Empty(t, slow.warnings(s, 431, 0.5))
}
