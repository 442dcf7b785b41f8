// A new objective, with state of its own: each view predicts what a slowly moving copy of the encoder makes of another.

package extend

import (
	"maps"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset/datasettest"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/rundir"
	"cate/internal/train"
)

func init() { train.RegisterObjective("momentum", momentum) }

func momentum(c config.Settings, p *augment.Pipeline) train.Objective {
	return train.Objective{
		Targets: func(s model.Scope, in model.Input) *graph.Node {
			return model.FeaturesOf(model.MapsOf(s.In(train.Kept), c.Encoder, in))
		},
		Loss: func(s model.Scope, b train.Batch) (*graph.Node, engine.Nodes) {
			tokens := model.Tokens(s, c.Head, p.Encodings(), b.Delta, nil)
			projections := model.Project(s, c.Head, b.Features, tokens)
			predictions := s.In("predictor").Linear(projections, model.Features(c.Encoder))
			views := graph.Split(b.Targets, 0, 2)
			partners := graph.Concatenate([]*graph.Node{views[1], views[0]}, 0)
			loss := graph.ReduceAllMean(graph.Square(graph.Sub(predictions, partners)))
			// The test reads the accuracy: it is 0 while the copy is the same as the encoder.
			apart := graph.ReduceAllMax(graph.Abs(graph.Sub(b.Targets, b.Features)))
			return loss, engine.Nodes{"loss": loss, "accuracy": apart}
		},
		// The copy moves a quarter of the way at first, and less as the run goes on.
		Keep: func(kept, weights engine.Nodes, progress *graph.Node) engine.Nodes {
			share, next := graph.DivScalar(graph.OneMinus(progress), 4), engine.Nodes{}
			for _, name := range slices.Sorted(maps.Keys(kept)) {
				next[name] = graph.Add(kept[name], graph.Mul(graph.Sub(weights[name], kept[name]), share))
			}
			return next
		},
	}
}

func TestANewObjectiveKeepsAMomentumCopy(t *testing.T) {
	data := openData(t, datasettest.Write(t, "list"))
	for _, microBatch := range []int{0, 2} {
		o := tiny(func(s *cate.Settings) { s.Objective = "momentum" })
		o.MicroBatch = microBatch
		run := pretrain(t, data, o)

		metrics, err := rundir.ReadMetrics(run)
		require.NoError(t, err)
		require.Less(t, metrics[0].Accuracy, 1e-3, "the copy starts as the encoder, and its rows are the same clips'")
		require.Greater(t, metrics[steps-1].Accuracy, 1e-2, "and then lags")
		require.Zero(t, metrics[0].Chance, "which only the contrastive loss has")

		before, after := checkpoint(t, run, 2), checkpoint(t, run, 3)
		encoder := model.Part("encoder", after)
		require.Len(t, model.Part(train.Kept, after), len(encoder))
		for name, w := range encoder {
			want := slices.Clone(before["kept."+name].Data)
			for i := range want {
				want[i] += (w.Data[i] - want[i]) / 8 // half of the run was done
			}
			require.InDeltaSlice(t, want, after["kept."+name].Data, 1e-5, name)
			require.NotContains(t, after, "velocity:kept."+name)
		}

		require.Empty(t, model.Part(train.Kept, load(t, run).Weights), "the model needs no copy")
		requireExactResume(t, data, o, run)
	}
}
