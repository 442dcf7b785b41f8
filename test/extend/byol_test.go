// BYOL is built in, and is tried here with what the other files register.

package extend

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/dataset/datasettest"
	"cate/internal/model"
	"cate/internal/rundir"
)

func tinyWith(t *testing.T, changes map[string]string) cate.PretrainOptions {
	return tiny(func(s *cate.Settings) {
		s.Objective = "byol"
		for setting, value := range changes {
			require.NoError(t, s.Set(setting, value))
		}
	})
}

func TestBYOLTrainsResumesAndExportsWithAnyPart(t *testing.T) {
	data := openData(t, datasettest.Write(t, "list"))
	for name, changes := range map[string]map[string]string{
		"two mirrored views": {"encode": "crop,time,flip,reverse"},
		"micro-batches":      {"views": "3", "norm-group": "2", "optimiser": "adamw"},
		"another encoder":    {"architecture": "shallow", "head": "transformer+mlp"},
		"no encodings":       {"encode": "none"},
		"a linear head":      {"encode": "none", "head": "linear"},
		"an MLP":             {"encode": "none", "head": "mlp"},
	} {
		t.Run(name, func(t *testing.T) {
			o := tinyWith(t, changes)
			run := pretrain(t, data, o)
			requireExactResume(t, data, o, run)

			metrics, err := rundir.ReadMetrics(run)
			require.NoError(t, err)
			require.Len(t, metrics, steps)
			require.InDelta(t, 2, metrics[0].Chance, 0)
			require.Nil(t, metrics[0].Information, "which only the contrastive loss bounds")
			require.Empty(t, model.Part("kept", load(t, run).Weights))
			_, err = cate.Export(run, filepath.Join(t.TempDir(), "encoder.onnx"))
			require.NoError(t, err)
		})
	}
}

// At a rate of zero, a run's weights stay those that it started from.
func TestAHeadIsInheritedOnlyWithinItsObjective(t *testing.T) {
	const ofEncoder, ofHead = "encoder.fine.conv.weight", "head.out.weight"
	data := openData(t, datasettest.Write(t, "list"))
	objectives := []string{"byol", "contrastive"}
	for _, first := range objectives {
		parent := pretrain(t, data, tinyWith(t, map[string]string{"objective": first, "architecture": "shallow"}))
		want := load(t, parent).Weights
		for _, second := range objectives {
			o := tinyWith(t, map[string]string{"objective": second, "lr": "0"})
			o.Init = parent
			got := checkpoint(t, pretrain(t, data, o), steps)
			require.Equal(t, want[ofEncoder], got[ofEncoder])
			if first == second {
				require.Equal(t, want[ofHead], got[ofHead])
			} else {
				require.NotEqual(t, want[ofHead], got[ofHead])
			}
			if second == "byol" {
				require.Equal(t, want[ofEncoder], got["kept."+ofEncoder])
			}
		}
	}
}
