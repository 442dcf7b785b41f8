// The transformers are registered as any other encoder is, and need nothing else to be trained.

package extend

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/dataset/datasettest"
	"cate/internal/model"
)

func TestTransformersArePretrainedAndFineTuned(t *testing.T) {
	data := openData(t, datasettest.Write(t, "list"))
	for architecture, details := range map[string]map[string]float64{
		model.ViT:      {"patch": 5, "grid": 4, "heads": 2, "registers": 2},
		model.VideoMAE: {"patch": 5, "grid": 4, "heads": 2, "pool": model.PoolMeanNorm},
	} {
		t.Run(architecture, func(t *testing.T) {
			run := pretrain(t, data, tiny(func(s *cate.Settings) { s.Architecture, s.Details = architecture, details }))
			first, pretrained := model.Part("encoder", checkpoint(t, run, 1)), load(t, run).Weights

			tuning := cate.EvalOptions{Output: filepath.Join(t.TempDir(), "classifier.safetensors")}
			tuning.Configure = func(s *cate.Settings) error { return s.Set("steps", "3") }
			_, err := openModel(t, run).Evaluate(t.Context(), "finetune", data, tuning)
			require.NoError(t, err)
			tuned := load(t, tuning.Output).Weights
			require.NotEmpty(t, first)
			for name := range first {
				require.InDeltaSlice(t, first[name].Data, pretrained[name].Data, 0.1, "%s has leapt", name)
				require.NotEqual(t, first[name], pretrained[name], name)
				require.NotEqual(t, pretrained[name], tuned[name], name)
			}
			_, err = cate.Export(tuning.Output, filepath.Join(t.TempDir(), "classifier.onnx"))
			require.NoError(t, err)
		})
	}
}
