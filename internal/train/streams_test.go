// Pretraining the two-stream encoder.

package train

import (
	"maps"
	"math"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/engine/enginetest"
	"cate/internal/model"
	"cate/internal/tensor"
)

// twoStreamFixture has the golden clips and head, with a two-stream encoder and new weights.
func twoStreamFixture(t *testing.T, d *engine.Device, change func(*config.Settings)) (*golden, tensor.Named) {
	g := loadGolden(t, d)
	c := &g.settings
	c.Architecture, c.Width, c.Blocks, c.Decorrelate = config.TwoStream, 2, []int{1, 1, 1, 1}, 0.5
	c.Seed = enginetest.Seed(t)
	if change != nil {
		change(c)
	}
	require.NoError(t, c.Check())
	var err error
	g.pipeline, err = augment.New(*c)
	require.NoError(t, err)
	task, err := Pretraining(*c, g.pipeline, 0)
	require.NoError(t, err)
	spec, err := task.Spec(*c, g.pipeline)
	require.NoError(t, err)
	return g, spec.Init(c.Seed)
}

func requireFinite(t *testing.T, all tensor.Named) {
	t.Helper()
	for name, x := range all {
		require.Less(t, norm(x), math.MaxFloat32, name)
	}
}

func TestTwoStreamsOfAnyShapeTrain(t *testing.T) {
	for name, change := range map[string]func(*config.Settings){
		"size 8":      func(c *config.Settings) { c.Size, c.Frames = 8, 5 },
		"size 37":     func(c *config.Settings) { c.Size, c.Frames = 37, 6 },
		"one frame":   func(c *config.Settings) { c.Size, c.Frames = 16, 1 },
		"two frames":  func(c *config.Settings) { c.Size, c.Frames = 16, 2 },
		"width 1":     func(c *config.Settings) { c.Size, c.Width = 16, 1 },
		"2D":          func(c *config.Settings) { c.Size, c.Temporal = 16, false },
		"more blocks": func(c *config.Settings) { c.Size, c.Blocks = 16, []int{2, 3, 2, 2} },
		"BYOL":        func(c *config.Settings) { c.Size, c.Objective = 16, BYOL },
	} {
		t.Run(name, func(t *testing.T) {
			g, weights := twoStreamFixture(t, openDevice(t, engine.Options{Device: "cpu"}), change)
			c := g.settings
			s := pretrainer(t, g.device, c, weights)
			sums := sumsOf(t, s, shareOfNoise(t, s, c, engine.Alone{}))
			requireFinite(t, sums)
			for name, gradient := range model.Part("encoder", sums) {
				if len(gradient.Dims) > 1 && c.Frames > 1 {
					require.Positive(t, norm(gradient), name)
				}
			}
			_, after, _ := takeStep(t, s, shareOfNoise(t, s, c, engine.Alone{}), 0.1)
			requireFinite(t, after)
		})
	}
}

// All still clips have the same features in the motion stream, which the head's batch norms would blow up.
func TestAStreamThatSeesNothingDoesNotDrownTheOther(t *testing.T) {
	for _, objective := range []string{config.Contrastive, BYOL} {
		for _, encode := range [][]string{nil, {"crop"}} {
			size := func(frames int) float64 {
				d := openDevice(t, engine.Options{Device: "cpu"})
				g, weights := twoStreamFixture(t, d, func(c *config.Settings) {
					c.Size, c.Frames, c.Objective, c.Encode = 16, frames, objective, encode
				})
				s := pretrainer(t, g.device, g.settings, weights)
				sums := sumsOf(t, s, shareOfNoise(t, s, g.settings, engine.Alone{}))
				requireFinite(t, sums)
				return norm(sums["head.out.weight"])
			}
			still, moving := size(1), size(3)
			require.Less(t, still, 100*moving)
		}
	}
}

// streamsBatch has random features, whose columns from first to end are drawn under another name.
func streamsBatch(t *testing.T, g *golden, first, end int) tensor.Named {
	batch := randomBatch(t, g)
	for _, name := range []string{"features", "targets"} {
		x := batch[name]
		for at, v := range gaussian(t, "other "+name, x.Dims[0], x.Dims[1]).Data {
			if column := at % x.Dims[1]; first <= column && column < end {
				x.Data[at] = 5 * v
			}
		}
	}
	return batch
}

func TestAStreamsGradientDoesNotDependOnTheOther(t *testing.T) {
	const motion, all = 16, 24
	for _, objective := range []string{config.Contrastive, BYOL} {
		g, weights := twoStreamFixture(t, openDevice(t, engine.Options{Device: "cpu"}), func(c *config.Settings) {
			c.Objective, c.Views = objective, 3
		})
		s := pretrainer(t, g.device, g.settings, weights)
		gradients := func(first, end int) tensor.Named {
			batch := streamsBatch(t, g, first, end)
			return g.evaluate(engine.Merge(weights, batch), func(in engine.Nodes) engine.Nodes {
				b := Batch{Features: in["features"], Targets: in["targets"], Delta: in["delta"]}
				loss, _ := s.task.Loss(model.NewScope(g.device.Ops, model.Local, in), b)
				gradient := gradientsOf(loss, engine.Nodes{"features": b.Features})["features"]
				return engine.Nodes{
					"motion": graph.SliceAxis(gradient, 1, graph.AxisRange(0, motion)),
					"look":   graph.SliceAxis(gradient, 1, graph.AxisRange(motion, all)),
				}
			})
		}
		usual, otherMotion, otherLook := gradients(0, 0), gradients(0, motion), gradients(motion, all)
		requireEach(t, objective, usual, tensor.Named{"motion": otherLook["motion"], "look": otherMotion["look"]}, 1e-6)
		require.NotEqual(t, usual["motion"], otherMotion["motion"])
		require.NotEqual(t, usual["look"], otherLook["look"])
	}
}

func TestLossesMetricsAndStatisticsAreMeansOverStreams(t *testing.T) {
	g := loadGolden(t, openDevice(t, engine.Options{Device: "cpu"}))
	sum := Objective{Loss: func(scope model.Scope, b Batch) (*graph.Node, engine.Nodes) {
		scope.Statistics["mean"] = graph.ReduceMean(b.Features, 0)
		return graph.ReduceAllSum(b.Features), engine.Nodes{"total": graph.ReduceAllSum(b.Targets)}
	}}
	in := tensor.Named{"x": {Dims: []int{1, 3}, Data: []float32{2, 4, 8}}}
	out := g.evaluate(in, func(in engine.Nodes) engine.Nodes {
		scope := model.NewScope(g.device.Ops, model.Local, in)
		b := Batch{Features: in["x"], Targets: graph.Square(in["x"])}
		loss, metrics := ByStream(sum, []int{2, 1}).Loss(scope, b)
		return engine.Merge(metrics, scope.Statistics, engine.Nodes{"loss": loss})
	})
	require.Equal(t, []float32{7}, out["loss"].Data)
	require.Equal(t, []float32{42}, out["total"].Data)
	require.Equal(t, []float32{1, 2, 4}, out["mean"].Data)
}

// The plain form is one graph that holds all the micro-batches, and adds their mean redundancy to the loss.
func TestThePenaltyIsThatOfTheMeanMicroBatch(t *testing.T) {
	for _, micro := range []int{1, 3} {
		d := smooth(openDevice(t, engine.Options{Device: "cpu"}))
		g, weights := twoStreamFixture(t, d, func(c *config.Settings) { c.NormGroup, c.Decorrelate = 6/micro, 30 })
		s := pretrainer(t, d, g.settings, weights)
		plain := func(weight float64) tensor.Named {
			in := engine.Merge(weights, tensor.Named{"pixels": g.Named["input.clips"], "delta": perClip(g.batch.Delta)})
			return g.evaluate(in, func(in engine.Nodes) engine.Nodes {
				var features, penalties []*graph.Node
				for _, group := range graph.Split(model.Unit(in["pixels"]), 0, micro) {
					scope := model.NewScope(d.Ops, model.Local, in)
					stages := model.Maps(scope, g.settings.Encoder, group)
					features = append(features, model.FeaturesOf(stages))
					penalties = append(penalties, model.Redundancy(scope, stages))
				}
				loss, _ := lossOf(s, in, graph.Concatenate(features, 0), in["delta"], nil)
				loss = graph.Add(loss, graph.MulScalar(meanOf(penalties), weight))
				return model.Part("encoder", allGradients(s, loss, in))
			})
		}
		want := plain(g.settings.Decorrelate)
		requireEach(t, "the sums", want, sumsOf(t, s, g.input(s)), 1e-3)
		const kernel = "encoder.motion.2.0.conv.weight"
		require.Greater(t, norm(minus(want[kernel], plain(0)[kernel])), 0.05*norm(want[kernel]), "the penalty counts")
	}
}

func TestTwoStreamsOnRanksGiveTheGradientsOfOneProcess(t *testing.T) {
	world := asRanks(t, 2)
	if world == nil {
		return
	}
	for _, group := range []int{8, 4} {
		g, weights := twoStreamFixture(t, nil, func(c *config.Settings) {
			c.Size, c.Batch, c.NormGroup, c.Decorrelate = 16, 8, group, 30
		})
		got := stepOnNoise(t, g.settings, weights, world)
		if world.Rank() > 0 {
			continue
		}
		want := stepOnNoise(t, g.settings, weights, engine.Alone{})
		requireEach(t, "ranks' sums", model.Part("encoder", want.sums), got.sums, 1e-3)
		requireEach(t, "ranks' statistics", want.statistics, got.statistics, 1e-3)
	}
}

// twoStreamOutputs gives the frozen encoder's features, and the loss and the encoder's sums of a step.
func twoStreamOutputs(t *testing.T, d *engine.Device) (frozen, sums tensor.Named) {
	g, weights := twoStreamFixture(t, smooth(d), nil)
	in := engine.Merge(weights, tensor.Named{"pixels": g.Named["input.clips"]})
	frozen = g.evaluate(in, func(in engine.Nodes) engine.Nodes {
		scope := model.NewScope(d.Ops, model.Frozen, in)
		return engine.Nodes{"features": model.Encode(scope, g.settings.Encoder, model.Unit(in["pixels"]))}
	})
	s := pretrainer(t, d, g.settings, weights)
	sums = sumsOf(t, s, g.input(s))
	requireFinite(t, sums)
	return frozen, engine.Merge(model.Part("encoder", sums), tensor.Named{"loss": sums["loss"]})
}

func TestTwoStreamsAgreeOnEachDevice(t *testing.T) {
	wantFrozen, wantSums := twoStreamOutputs(t, openDevice(t, engine.Options{Device: "cpu"}))
	onEachDevice(t, func(t *testing.T, d *engine.Device) {
		frozen, sums := twoStreamOutputs(t, d)
		requireEach(t, "frozen features", wantFrozen, frozen, tolerance)
		requireEach(t, "sums", wantSums, sums, 5e-3)
	})

	maps.DeleteFunc(wantSums, func(name string, _ tensor.Tensor) bool { return name != "loss" })
	for _, device := range []string{"cpu", "cuda"} {
		t.Run("bfloat16 on "+device, func(t *testing.T) {
			if device == "cuda" {
				skipWithoutGPU(t)
			}
			d := openDevice(t, engine.Options{Device: device, Precision: "bfloat16"})
			d.TensorCores = true
			frozen, sums := twoStreamOutputs(t, d)
			requireEach(t, "frozen features", wantFrozen, frozen, 2e-2)
			requireEach(t, "loss", wantSums, sums, 0.1)
		})
	}
}
