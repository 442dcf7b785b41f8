// Folders in the hub's layout, against transformers and timm: tiny random networks, and published weights.

package interop_test

import (
	"flag"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"cate/internal/exchange"
	"cate/internal/model"
	"cate/internal/safetensors"
)

var large = flag.Bool("large", false, "also check the larger published networks, which are 640 MB to download")

// requireCases imports a network that folders.py prepared, and checks it at the size of each of its cases. It returns
// the last case, with the model at that size in its folder.
func requireCases(t *testing.T, folder string) (s sample) {
	t.Helper()
	m, err := exchange.ImportFolder(filepath.Join(folder, "network"), true)
	require.NoError(t, err)
	require.NoError(t, m.Save(filepath.Join(folder, model.FileName)))
	cases, _ := filepath.Glob(filepath.Join(folder, "case-*.safetensors"))
	require.NotEmpty(t, cases)
	for _, path := range cases {
		tensors, _, err := safetensors.ReadFile(path)
		require.NoError(t, err)
		s = sample{folder: t.TempDir(), features: tensors["features"].Data}
		for _, v := range tensors["pixels"].Data {
			s.pixels = append(s.pixels, byte(v))
		}
		m.Settings.Size = tensors["pixels"].Dims[2]
		require.NoError(t, m.Save(s.path(model.FileName)))
		require.NoError(t, os.Symlink(path, s.casePath()))
		requireSame(t, s.features, encode(t, s.folder, s.pixels))
	}
	return s
}

func requireExported(t *testing.T, s sample) {
	t.Helper()
	cate(t, "export", s.folder, "-o", s.path("model.onnx"))
	requireONNX(t, s.path("model.onnx"), s, map[string][]float32{"features": s.features})
}

func TestTinyTransformers(t *testing.T) {
	root := t.TempDir()
	run(t, interpreter, "folders.py", root)
	networks, err := os.ReadDir(root)
	require.NoError(t, err)
	require.Len(t, networks, 14)
	for _, network := range networks {
		t.Run(network.Name(), func(t *testing.T) {
			requireExported(t, requireCases(t, filepath.Join(root, network.Name())))
		})
	}
}

func TestPublishedWeights(t *testing.T) {
	for name, isLarge := range map[string]bool{
		"facebook/dinov2-small": false, "timm/resnet18.a1_in1k": false,
		"facebook/dinov2-with-registers-small": true, "google/vit-base-patch16-224": true,
		"microsoft/resnet-50": true, "timm/resnet50.a1_in1k": true,
	} {
		t.Run(name, func(t *testing.T) {
			if isLarge && !*large {
				t.Skip("needs -large")
			}
			p := sample{folder: t.TempDir()}
			run(t, interpreter, "folders.py", p.folder, name)
			requireExported(t, requireCases(t, p.folder))

			cate(t, "embed", p.folder, p.path("images"), "-o", p.path("files.npy"), "--device", "cpu")
			got := consume[struct{ Rows [][]float32 }](t, "numpy", p.path("files.npy")).Rows
			tensors, _, err := safetensors.ReadFile(p.path("files.safetensors"))
			require.NoError(t, err)
			want := slices.Collect(slices.Chunk(tensors["features"].Data, tensors["features"].Dims[1]))
			images, err := os.ReadDir(p.path("images"))
			require.NoError(t, err)
			require.Len(t, got, len(images))
			for i, image := range images {
				t.Logf("%s has a cosine of %.4f", image.Name(), cosine(want[i], got[i]))
				assert.Greater(t, cosine(want[i], got[i]), 0.99, image.Name())
			}
		})
	}
}

func cosine(a, b []float32) float64 {
	var ab, aa, bb float64
	for i := range a {
		ab, aa, bb = ab+float64(a[i]*b[i]), aa+float64(a[i]*a[i]), bb+float64(b[i]*b[i])
	}
	return ab / math.Sqrt(aa*bb)
}
