package pretrain

import (
	"os"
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
		require.Equal(t, engine.Under("encoder.", published.Weights), engine.Under(model.BackbonePart+".", r.File.Weights))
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
	for cause, o := range map[string]Options{
		"need pixels":        from(init, "jitter: 1"),
		"only an adapter":    from(init, "architecture: resnet"),
		"needs a backbone":   from("", "architecture: adapter"),
		"its motion must be": from(init, "motion: 0.5"),
	} {
		_, err := runOn(t.Context(), data, t.TempDir(), o, work.Options{})
		require.ErrorContains(t, err, cause)
	}
}
