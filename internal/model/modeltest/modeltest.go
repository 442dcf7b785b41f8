// Package modeltest makes tiny stand-ins for published models.
package modeltest

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/model"
)

// Published is an image transformer of 12 channels with random weights, for frames of 32 pixels.
func Published(t testing.TB, seed uint64) *model.File {
	s := config.Small()
	s.Frames, s.Stride, s.Size, s.Centre = 1, 1, 32, 0.875
	s.Architecture, s.Width, s.Temporal = model.ViT, 12, false
	s.Details = config.Details{"patch": 8, "grid": 4, "heads": 2, "mlp": 1}
	s.Mean, s.Std = []float64{0.5, 0.4, 0.3}, []float64{0.2, 0.25, 0.3}
	spec, err := model.EncoderSpec(s)
	require.NoError(t, err)
	return &model.File{Settings: s, Weights: spec.Init(seed)}
}

// Saved gives the path of a file that holds the model.
func Saved(t testing.TB, f *model.File) string {
	path := filepath.Join(t.TempDir(), "published.safetensors")
	require.NoError(t, f.Save(path))
	return path
}

// Adapter is an untrained one on Published, for clips of so many frames at a stride.
func Adapter(t testing.TB, frames, stride int) *model.File {
	b, err := Published(t, 1).AsBackbone("tiny")
	require.NoError(t, err)
	s := config.Flow()
	s.Architecture, s.Backbone, s.Width = config.Adapter, &b.Backbone, 2
	s.Frames, s.Stride, s.Size = frames, stride, b.Size
	spec, err := model.EncoderSpec(s)
	require.NoError(t, err)
	return &model.File{Settings: s, Weights: spec.Init(1)}
}
