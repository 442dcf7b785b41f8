// A new encoder: two convolutions over each frame, and then one over time.

package extend

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/config"
	"cate/internal/dataset/datasettest"
	"cate/internal/model"
)

func init() {
	model.Register(model.Architecture{
		Name: "shallow", Maps: shallow, Features: func(e config.Encoder) int { return 3 * e.Width },
	})
}

func shallow(s model.Scope, e config.Encoder, clips model.Map) []model.Map {
	layer := func(name string, x model.Map, out, frames, side, stride int) model.Map {
		return s.In(name, "norm").ConvNormReLU(x, s.In(name, "conv").Kernel(x.Channels(), out, frames, side), stride)
	}
	fine := layer("fine", clips, e.Width, 1, 3, 2)
	coarse := layer("coarse", fine, 2*e.Width, 1, 3, 2)
	return []model.Map{fine, coarse, layer("time", coarse, 3*e.Width, 3, 1, 1)}
}

func TestANewEncoderTrainsEmbedsAndExports(t *testing.T) {
	data := openData(t, datasettest.Write(t, "list"))
	run := pretrain(t, data, tiny(func(s *cate.Settings) { s.Architecture = "shallow" }))
	const kernel = "encoder.fine.conv.weight"
	require.NotEqual(t, checkpoint(t, run, 1)[kernel], checkpoint(t, run, steps)[kernel])

	m := openModel(t, run)
	require.Equal(t, "shallow", m.Settings().Architecture)
	features, err := m.EmbedFile(t.Context(), data.Summary().Files[0].Path)
	require.NoError(t, err)
	require.Len(t, features, 12)
	require.Equal(t, 12, m.Settings().Features())

	cost, err := model.CostOf(load(t, run).Settings)
	require.NoError(t, err)
	require.EqualValues(t, 2*(8*8*9*3*4+4*4*9*4*8+4*4*3*8*12), cost.MACs)

	tuning := cate.EvalOptions{Output: filepath.Join(t.TempDir(), "classifier.safetensors")}
	tuning.Configure = func(s *cate.Settings) error { return s.Set("steps", "2") }
	_, err = m.Evaluate(t.Context(), "finetune", data, tuning)
	require.NoError(t, err)
	exported, err := cate.Export(tuning.Output, filepath.Join(t.TempDir(), "classifier.onnx"))
	require.NoError(t, err)
	require.Len(t, exported.Classes, datasettest.Classes)
}

func TestAnUnknownNameListsTheRegisteredOnes(t *testing.T) {
	data := openData(t, datasettest.Write(t, "list"))
	require.Contains(t, model.Architectures(), "shallow")
	for setting, want := range map[string]string{
		"architecture": strings.Join(model.Architectures(), ", "), "objective": "byol, contrastive, momentum",
		"optimiser": "adamw, lars, nesterov, rmsprop",
	} {
		o := tiny(func(s *cate.Settings) { require.NoError(t, s.Set(setting, "other")) })
		_, err := cate.Pretrain(t.Context(), data, t.TempDir(), o)
		require.ErrorIs(t, err, cate.ErrUsage)
		require.ErrorContains(t, err, "unknown "+setting+` "other": choose from `+want)
	}
}
