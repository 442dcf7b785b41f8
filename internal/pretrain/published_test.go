package pretrain

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/dataset/datasettest"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/model/modeltest"
	"cate/internal/work"
)

// from starts from a model, with the recipe that suits it cut short.
func from(init, changes string) Options {
	o := Options{Init: init}
	o.Train.Configure = func(s *config.Settings) error {
		s.Hidden, s.Out, s.Batch, s.Steps = 8, 8, 4, 3
		return s.Apply("test", []byte("{"+changes+"}"))
	}
	return o
}

func TestAPublishedModelStaysFrozenUnderAnAdapter(t *testing.T) {
	data, published := datasettest.Write(t, "list"), modeltest.Published(t, 1)
	init := modeltest.Saved(t, published)
	for _, objective := range []string{"contrastive", "byol"} {
		o := from(init, "width: 2, objective: "+objective)
		r, err := runOn(t.Context(), data, t.TempDir(), o, work.Options{})
		require.NoError(t, err)
		require.True(t, r.Settings.Adapts())
		require.Equal(t, []string{"crop", "time"}, r.Settings.Encode)
		require.Equal(t, "published.safetensors", r.Settings.Backbone.Source)
		frozen := engine.Under(model.BackbonePart+".", r.File.Weights)
		require.Equal(t, engine.Under("encoder.", published.Weights), frozen)
		spec, err := model.EncoderSpec(r.Settings)
		require.NoError(t, err)
		const first = "encoder.adapter.0.0.conv.weight"
		require.NotEqual(t, spec.Init(0)[first], r.File.Weights[first])
	}
}

func TestAnAdapterResumesWithOrWithoutItsInit(t *testing.T) {
	data, init := datasettest.Write(t, "list"), modeltest.Saved(t, modeltest.Published(t, 1))
	o, dir := from(init, "width: 2, steps: 4"), t.TempDir()
	unbroken, err := runOn(t.Context(), data, t.TempDir(), o, work.Options{})
	require.NoError(t, err)

	interrupt(t, data, dir, o)
	interrupt(t, data, dir, o)
	other := from(modeltest.Saved(t, modeltest.Published(t, 2)), "width: 2, steps: 4")
	_, err = runOn(t.Context(), data, dir, other, work.Options{})
	require.ErrorContains(t, err, "init")
	require.NoError(t, os.Remove(init))
	o.Init = ""
	resumed, err := runOn(t.Context(), data, dir, o, work.Options{})
	require.NoError(t, err)
	require.Equal(t, unbroken.File.ID(), resumed.File.ID())

	further, err := runOn(t.Context(), data, t.TempDir(), from(dir, ""), work.Options{})
	require.NoError(t, err)
	require.Equal(t, resumed.Settings.Encoder, further.Settings.Encoder)
}

func TestAllOfAPublishedModelLearnsIfAsked(t *testing.T) {
	published := modeltest.Published(t, 1)
	o := from(modeltest.Saved(t, published), "")
	o.Whole = true
	r, err := runOn(t.Context(), datasettest.Write(t, "list"), t.TempDir(), o, work.Options{})
	require.NoError(t, err)
	require.Equal(t, published.Settings.Encoder, r.Settings.Encoder)
	require.Equal(t, "adamw", r.Settings.Optimiser)
	const name = "encoder.blocks.0.attn.qkv.weight"
	require.NotEqual(t, published.Weights[name], r.File.Weights[name])
	require.InDeltaSlice(t, published.Weights[name].Data, r.File.Weights[name].Data, 1e-3, "it learns slowly")
}

func TestWhatAnAdapterCannotDoIsRefused(t *testing.T) {
	data, init := datasettest.Write(t, "list"), modeltest.Saved(t, modeltest.Published(t, 1))
	whole := from(modeltest.Saved(t, modeltest.Adapter(t, 2, 1)), "")
	whole.Whole = true
	spec, err := model.EncoderSpec(config.Flow())
	require.NoError(t, err)
	twoStreams := modeltest.Saved(t, &model.File{Settings: config.Flow(), Weights: spec.Init(1)})
	for cause, o := range map[string]Options{
		"stays frozen":       whole,
		"has one stream":     from(twoStreams, "architecture: adapter"),
		"need pixels":        from(init, "jitter: 1"),
		"only an adapter":    from(init, "architecture: resnet"),
		"needs a backbone":   from("", "architecture: adapter"),
		"its motion must be": from(init, "motion: 0.5"),
	} {
		_, err := runOn(t.Context(), data, t.TempDir(), o, work.Options{})
		require.ErrorContains(t, err, cause)
	}
}

// repeating takes every setting from a run, as --config does from its config.yaml.
func repeating(run *Result, init string) Options {
	o := Options{Init: init}
	o.Train.Configure = func(s *config.Settings) error { return s.Apply("config.yaml", run.Settings.YAML()) }
	return o
}

func TestARunsSettingsRepeatItOnlyWithItsPublishedWeights(t *testing.T) {
	data, published := datasettest.Write(t, "list"), modeltest.Published(t, 1)
	renamed := filepath.Join(t.TempDir(), "renamed.safetensors")
	require.NoError(t, published.Save(renamed))
	var first *Result
	for _, whole := range []bool{true, false} {
		o := from(modeltest.Saved(t, published), "")
		o.Whole = whole
		var err error
		first, err = runOn(t.Context(), data, t.TempDir(), o, work.Options{})
		require.NoError(t, err)
		again, err := runOn(t.Context(), data, t.TempDir(), repeating(first, renamed), work.Options{})
		require.NoError(t, err)
		require.Equal(t, first.File.ID(), again.File.ID())
	}

	_, err := runOn(t.Context(), data, t.TempDir(), repeating(first, ""), work.Options{})
	require.ErrorContains(t, err, "but not its weights")
	published.Settings.Mean = []float64{0, 0, 0}
	_, err = runOn(t.Context(), data, t.TempDir(), repeating(first, modeltest.Saved(t, published)), work.Options{})
	require.ErrorContains(t, err, "is another network")
}

func TestAnAdaptersTrialsLeaveOutWhatNeedsPixels(t *testing.T) {
	o := from(modeltest.Saved(t, modeltest.Published(t, 1)), "width: 2, steps: 24, encode: [auto]")
	r, err := runOn(t.Context(), datasettest.Write(t, "list"), t.TempDir(), o, work.Options{})
	require.NoError(t, err)
	var tried []string
	for _, trial := range r.Choice.Trials {
		tried = append(tried, trial.Encode...)
	}
	require.Contains(t, tried, "speed")
	require.NotContains(t, tried, "reverse")
}

func TestOnlyARunFromAModelKeepsItsBatchStatistics(t *testing.T) {
	const statistic = "encoder.blocks.0.norm.running_mean"
	data, parent, dir := datasettest.Write(t, "list"), t.TempDir(), t.TempDir()
	scratch, err := runTiny(t.Context(), data, parent, "architecture: resnet-basic", work.Options{})
	require.NoError(t, err)
	measured := scratch.File.Weights[statistic].Data
	require.NotEqual(t, make([]float32, len(measured)), measured)

	o := tiny("steps: 3")
	o.Init = parent
	interrupt(t, data, dir, o)
	o.Init, o.Preset = "", ""
	resumed, err := runOn(t.Context(), data, dir, o, work.Options{})
	require.NoError(t, err)
	require.Equal(t, measured, resumed.File.Weights[statistic].Data)
}
