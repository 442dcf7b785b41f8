package evaluate

import (
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/engine/enginetest"
	"cate/internal/model"
	"cate/internal/tensor"
	"cate/internal/train"
)

func TestAHeadOfTwoStreamsIsScoredAsInPretraining(t *testing.T) {
	const rows = 12
	s := config.Flow()
	s.Width, s.Views = 2, 2
	p, err := augment.New(s)
	require.NoError(t, err)
	task, err := train.Pretraining(s, p, 0)
	require.NoError(t, err)
	spec, err := task.Spec(s, p)
	require.NoError(t, err)
	streams, err := model.Streams(s)
	require.NoError(t, err)
	r, features := augment.Rand(enginetest.Seed(t), "features"), make([]float32, rows*model.Features(s.Encoder))
	for i := range features {
		features[i] = r.Float32()
	}

	d, err := engine.Open(engine.Options{Device: "cpu"})
	require.NoError(t, err)
	defer d.Close()
	both := d.Jit("both scores", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
		batch := train.Batch{Features: in["features"], Delta: in["delta"]}
		want, _ := task.Loss(model.NewScope(d.Ops, model.Local, in), batch)
		return engine.Nodes{"want": want, "got": scoreHead(d.Ops, s, p.Encodings(), streams, in)["loss"]}
	})
	out, err := call(d, both, nil, engine.Merge(model.Part("head", spec.Init(enginetest.Seed(t))), tensor.Named{
		"features": {Dims: []int{rows, len(features) / rows}, Data: features},
		"delta":    {Dims: []int{rows, p.Width()}, Data: make([]float32, rows*p.Width())},
	}))
	require.NoError(t, err)
	require.InEpsilon(t, out["want"].Data[0], out["got"].Data[0], 1e-5)
}
