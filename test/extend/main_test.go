// Package extend proves the extension points. Each other file adds one thing to cate, with nothing edited elsewhere,
// and then uses it through the public API.
package extend

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/dataset/datasettest"
	"cate/internal/model"
	"cate/internal/tensor"
)

func TestMain(m *testing.M) { datasettest.Main(m) }

var cpu = cate.Options{Device: "cpu"}

const steps = 4

func openData(t *testing.T, path string) *cate.Data {
	data, err := cate.OpenData(t.Context(), path, cate.DataOptions{}, cpu)
	require.NoError(t, err)
	return data
}

func openModel(t *testing.T, path string) *cate.Model {
	m, err := cate.Open(path, cpu)
	require.NoError(t, err)
	t.Cleanup(m.Close)
	return m
}

// tiny trains in a moment, and keeps a checkpoint of every step.
func tiny(change func(*cate.Settings)) cate.PretrainOptions {
	o := cate.PretrainOptions{Options: cpu, Preset: "small"}
	o.CheckpointEvery, o.Keep = 1, steps
	o.Configure = func(s *cate.Settings) error {
		s.Frames, s.Stride, s.Size, s.Width = 2, 2, 16, 4
		s.Hidden, s.Layers, s.Out = 16, 1, 8
		s.Batch, s.Steps = 4, steps
		change(s)
		return nil
	}
	return o
}

// pretrain returns the folder of a finished run.
func pretrain(t *testing.T, data *cate.Data, o cate.PretrainOptions) string {
	run := t.TempDir()
	_, err := cate.Pretrain(t.Context(), data, run, o)
	require.NoError(t, err)
	return run
}

func load(t *testing.T, path string) *model.File {
	f, err := model.Load(path)
	require.NoError(t, err)
	return f
}

func checkpoint(t *testing.T, run string, step int) tensor.Named {
	return load(t, filepath.Join(run, "checkpoints", fmt.Sprintf("step-%010d.safetensors", step))).Weights
}

// requireExactResume stops a second run halfway, and compares all of its final state with the unbroken run's.
func requireExactResume(t *testing.T, data *cate.Data, o cate.PretrainOptions, unbroken string) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o.Progress = func(p cate.Progress) {
		if p.Metrics != nil && p.Done == steps/2 {
			cancel()
		}
	}
	run := t.TempDir()
	_, err := cate.Pretrain(ctx, data, run, o)
	require.ErrorIs(t, err, context.Canceled)
	_, err = cate.Pretrain(t.Context(), data, run, o)
	require.NoError(t, err)
	require.Equal(t, checkpoint(t, unbroken, steps), checkpoint(t, run, steps))
}
