// Weights on their way in and out, and the files of a run.

package interop_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/model"
	"cate/internal/tensor"
	"cate/internal/video"
	"cate/internal/video/videotest"
)

func TestTorchvisionResNet50(t *testing.T) {
	p := publish(t, "torchvision")
	imported := p.path("model.safetensors")
	for _, args := range [][]string{{p.path("weights.safetensors"), "--2d"}, {p.path("weights.pth")}} {
		cate(t, append([]string{"import", "-o", imported, "--frames", "3", "--size", "64"}, args...)...)
		requireSame(t, p.features, encode(t, imported, p.pixels))
	}
}

func TestPytorchvideoSlowR50(t *testing.T) {
	const find = "import importlib.util as u; print(u.find_spec('pytorchvideo'), end='')"
	if string(run(t, interpreter, "-c", find)) == "None" {
		t.Skip("pytorchvideo is not installed")
	}
	p := publish(t, "pytorchvideo")
	imported, pixels := p.path("model.safetensors"), p.casePath()
	cate(t, "import", p.path("weights.pyth"), "-o", imported, "--frames", "3", "--size", "64")
	features := encode(t, imported, p.pixels)
	requireSame(t, p.features, features)

	cate(t, "export", imported, "-o", p.path("trunk.safetensors"))
	requireSame(t, features, consume[[]float32](t, "pytorchvideo", p.path("trunk.safetensors"), pixels))
	cate(t, "export", imported, "-o", p.path("model.onnx"))
	requireONNX(t, p.path("model.onnx"), p, map[string][]float32{"features": features})
}

func TestFromPySlowFastThroughARun(t *testing.T) {
	p := publish(t, "pyslowfast")
	imported, pixels := p.path("model.safetensors"), p.casePath()
	data, run := p.path("videos"), p.path("run")
	cate(t, "import", p.path("weights.pyth"), "-o", imported)
	requireSame(t, p.features, encode(t, imported, p.pixels))

	format := video.WriteOptions{Width: 64, Height: 64, FPS: 30}
	for i := range 4 {
		videotest.Counter(t, filepath.Join(data, fmt.Sprint(i, ".mp4")), format, 12+4*i)
	}
	cate(t, "pretrain", data, "-o", run, "--init", imported, "--steps", "3", "--batch", "4", "--device", "cpu")
	trained, err := model.Load(run)
	require.NoError(t, err)
	features := encode(t, run, p.pixels)

	t.Run("pretraining continued from the import", func(t *testing.T) {
		start, err := model.Load(imported)
		require.NoError(t, err)
		require.Equal(t, start.Settings.Encoder, trained.Settings.Encoder)
		const stem = "encoder.blocks.0.conv.weight"
		require.NotEqual(t, start.Weights[stem], trained.Weights[stem])
		require.InDeltaSlice(t, start.Weights[stem].Data, trained.Weights[stem].Data, 0.01)
	})

	t.Run("PyTorch", func(t *testing.T) {
		trunk, again := p.path("trunk.safetensors"), p.path("again.safetensors")
		cate(t, "export", run, "-o", trunk)
		requireSame(t, features, consume[[]float32](t, "pytorch", trunk, pixels, "8", "2", "1", "2", "1"))
		cate(t, "import", trunk, "-o", again)
		require.Equal(t, features, encode(t, again, p.pixels))
	})

	t.Run("ONNX Runtime", func(t *testing.T) {
		probabilities := addClassifier(trained, features)
		require.NoError(t, trained.Save(p.path("classifier.safetensors")))
		cate(t, "export", p.path("classifier.safetensors"), "-o", p.path("model.onnx"))
		want := map[string][]float32{"features": features, "probabilities": probabilities}
		requireONNX(t, p.path("model.onnx"), p, want)
	})

	t.Run("motion", func(t *testing.T) {
		moving, trunk := p.path("moving.safetensors"), p.path("trunk.safetensors")
		cate(t, "import", p.path("weights.pyth"), "-o", moving, "--motion", "0.75")
		features := encode(t, moving, p.pixels)
		require.NotEqual(t, encode(t, imported, p.pixels), features)
		cate(t, "export", moving, "-o", trunk)
		requireSame(t, features, consume[[]float32](t, "pytorch", trunk, pixels, "8", "2", "1", "2", "1"))
		cate(t, "export", moving, "-o", p.path("moving.onnx"))
		requireONNX(t, p.path("moving.onnx"), p, map[string][]float32{"features": features})
	})

	t.Run("NumPy", func(t *testing.T) {
		type array struct {
			Type string
			Rows [][]float32
		}
		cate(t, "embed", run, data, "-o", p.path("all.npy"), "--device", "cpu")
		cate(t, "embed", run, filepath.Join(data, "2.mp4"), "-o", p.path("one.npy"), "--device", "cpu")
		all, one := consume[array](t, "numpy", p.path("all.npy")), consume[array](t, "numpy", p.path("one.npy"))
		require.Equal(t, "float32", all.Type)
		require.Len(t, all.Rows, 4)
		require.Len(t, all.Rows[0], model.Features(trained.Settings.Encoder))
		require.NotEqual(t, all.Rows[1], all.Rows[2])
		requireSame(t, one.Rows[0], all.Rows[2])
	})

	t.Run("TensorBoard", func(t *testing.T) {
		type point struct {
			Step int
			Loss float32
		}
		lines, err := os.ReadFile(filepath.Join(run, "metrics.jsonl"))
		require.NoError(t, err)
		var logged []point
		for line := range bytes.Lines(lines) {
			logged = append(logged, point{})
			require.NoError(t, json.Unmarshal(line, &logged[len(logged)-1]))
		}
		require.NotEmpty(t, logged)
		require.Equal(t, logged, consume[[]point](t, "tensorboard", run))
	})
}

// addClassifier gives f three classes, and returns their probabilities [N, 3] for features [N, F].
func addClassifier(f *model.File, features []float32) (probabilities []float32) {
	F := model.Features(f.Settings.Encoder)
	weight, bias := make([]float32, 3*F), []float32{0.5, 0, -0.5}
	for i := range weight {
		weight[i] = float32(math.Sin(float64(i)) / 16)
	}
	f.Classes = []string{"sit", "stand", "walk"}
	f.Weights["classifier.weight"] = tensor.Tensor{Dims: []int{3, F}, Data: weight}
	f.Weights["classifier.bias"] = tensor.Tensor{Dims: []int{3}, Data: bias}
	for row := range slices.Chunk(features, F) {
		var odds [3]float32
		for class, logit := range bias {
			for i, v := range row {
				logit += weight[class*F+i] * v
			}
			odds[class] = float32(math.Exp(float64(logit)))
		}
		for _, o := range odds {
			probabilities = append(probabilities, o/(odds[0]+odds[1]+odds[2]))
		}
	}
	return probabilities
}
