package train

import (
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/engine/enginetest"
	"cate/internal/model"
	"cate/internal/tensor"
)

// The plain form lists each projection that some pair needs, and then sums the loss anchor by anchor, in float64.
func TestThreeViewsContrastEveryOrderedPair(t *testing.T) {
	const views, videos = 3, 4
	g := loadGolden(t, openDevice(t, engine.Options{Device: "cpu"}))
	c, p, width := g.settings, g.pipeline, g.pipeline.Width()
	c.Views, c.Batch, c.Dropout = views, videos, config.Rates{"crop": 0.5}
	s, features := pretrainer(t, g.device, c, g.weights()), g.Named["real.features"]
	draw := func(view, slot int) augment.View {
		return p.Draw(augment.Source{Width: 4, Height: 3, Ticks: 40}, int(enginetest.Seed(t)), slot, view)
	}

	deltas := tensor.Tensor{Dims: []int{views * videos, views * width}}
	for row := range views * videos {
		for i := range views {
			deltas.Data = append(deltas.Data, p.Delta(draw(i, row%videos), draw(row/videos, row%videos))...)
		}
	}
	listed := tensor.Tensor{Dims: []int{views * views * videos, model.Features(c.Encoder)}}
	told := tensor.Tensor{Dims: []int{views * views * videos, width}}
	for n := range views * views * videos {
		i, j, slot := n/videos/views, n/videos%views, n%videos
		listed.Data = append(listed.Data, rowsOf(features, j*videos+slot, views*videos).Data...)
		for k := range width {
			told.Data = append(told.Data, draw(j, slot).Tau[k]-draw(i, slot).Tau[k])
		}
	}
	batch := tensor.Named{"features": features, "deltas": deltas, "listed": listed, "told": told}
	in := engine.Merge(g.weights(), engine.Prefixed("mask.", masksOf(s)), batch)
	out := g.evaluate(in, func(in engine.Nodes) engine.Nodes {
		scope, masks := model.NewScope(g.device.Ops, model.Local, in), engine.Under("mask.", in)
		_, metrics := lossOf(s, in, in["features"], in["deltas"], masks)
		tokens := model.Tokens(scope, c.Head, p.Encodings(), in["told"], masks)
		metrics["z"] = model.Project(scope, c.Head, in["listed"], tokens)
		return metrics
	})

	unit := func(i, j, slot int) (z []float64) {
		for _, v := range rowsOf(out["z"], (i*views+j)*videos+slot, views*views*videos).Data {
			z = append(z, float64(v))
		}
		floats.Scale(1/floats.Norm(z, 2), z)
		return z
	}
	var loss, right float64
	for n := range views * views * videos {
		i, j, slot := n/videos/views, n/videos%views, n%videos
		for _, ends := range [][2]int{{i, j}, {j, i}} {
			if i == j {
				continue
			}
			anchor := unit(i, ends[0], slot)
			logits := []float64{floats.Dot(anchor, unit(i, ends[1], slot))}
			for other := range videos {
				if other != slot {
					logits = append(logits, floats.Dot(anchor, unit(i, i, other)))
					logits = append(logits, floats.Dot(anchor, unit(i, j, other)))
				}
			}
			floats.Scale(1/c.Temperature, logits)
			loss += floats.LogSumExp(logits) - logits[0]
			if floats.MaxIdx(logits) == 0 {
				right++
			}
		}
	}
	const pairs = views * (views - 1) * videos
	require.InEpsilon(t, loss/pairs, out["loss"].Data[0], 1e-4)
	require.InDelta(t, 100*right/(2*pairs), out["accuracy"].Data[0], 1e-3)
}

// With the encoder's statistics frozen, nothing but rounding may depend on how the batch is cut.
func TestMicroBatchesKeepThreeViewsInTheirRows(t *testing.T) {
	g := loadGolden(t, openDevice(t, engine.Options{Device: "cpu"}))
	c := g.settings
	c.Views, c.Size = 3, 16
	sums := func(group int) tensor.Named {
		c.NormGroup = group
		s := pretrainerWithNorm(t, g.device, c, g.weights(), model.Frozen)
		return sumsOf(t, s, shareOfNoise(t, s, c, engine.Alone{}))
	}
	requireEach(t, "three views' sums", sums(6), sums(2), 1e-3)
}
