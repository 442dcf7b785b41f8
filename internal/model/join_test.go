package model_test

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/engine/kernel"
	"cate/internal/model"
	"cate/internal/model/modeltest"
)

func ownModel(t *testing.T) *model.File {
	s := config.Flow()
	s.Frames, s.Size, s.Width = 5, 16, 2
	spec, err := model.EncoderSpec(s)
	require.NoError(t, err)
	return &model.File{Settings: s, Weights: spec.Init(1), Facts: model.Facts{Step: 7}}
}

func joinedModel(t *testing.T, seed uint64) *model.File {
	b, err := modeltest.Published(t, seed).AsBackbone("tiny")
	require.NoError(t, err)
	return ownModel(t).Join(b, 32)
}

func frozen(t *testing.T, f *model.File) (*engine.Device, *model.FrozenEncoder) {
	d, err := engine.Open(engine.Options{Device: "cpu", Precision: "float32"})
	require.NoError(t, err)
	t.Cleanup(d.Close)
	e, err := model.Freeze(d, f)
	require.NoError(t, err)
	return d, e
}

func featuresOf(t *testing.T, f *model.File, pixels []byte) []float32 {
	_, e := frozen(t, f)
	features, err := e.Keeping().Features(pixels)
	require.NoError(t, err)
	return features
}

func randomBytes(n int) []byte {
	pixels := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(pixels)
	return pixels
}

// cached lists the files of patches in the cache.
func cached(t *testing.T) (paths []string) {
	require.NoError(t, filepath.WalkDir(os.Getenv("CATE_CACHE"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "-d") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestAJoinedModelHasItsOwnFeaturesAndThoseOfTheMiddleFrame(t *testing.T) {
	t.Setenv("CATE_CACHE", t.TempDir())
	small := randomBytes(ownModel(t).Settings.ClipBytes())
	var large []byte // each pixel becomes four
	for row := range slices.Chunk(small, 16*3) {
		for pixel := range slices.Chunk(slices.Repeat(row, 2), 3) {
			large = append(large, slices.Repeat(pixel, 2)...)
		}
	}
	const frame = 32 * 32 * 3
	ofMiddle := featuresOf(t, modeltest.Published(t, 1), large[2*frame:3*frame])
	want := slices.Concat(featuresOf(t, ownModel(t), small), ofMiddle)
	joined, err := model.Load(modeltest.Saved(t, joinedModel(t, 1)))
	require.NoError(t, err)
	require.InDeltaSlice(t, want, featuresOf(t, joined, large), 1e-4)
	require.Len(t, want, model.Features(joined.Settings.Encoder))

	own, backbone := joined.Split()
	require.Equal(t, ownModel(t).ID(), own.ID())
	require.Equal(t, joined.ID(), own.Join(backbone, 32).ID())
	require.NotEqual(t, joined.ID(), joinedModel(t, 2).ID())
}

func TestAnAdapterSeesEachFrameOnceAndGivesWhatItsWholeGraphDoes(t *testing.T) {
	t.Setenv("CATE_CACHE", t.TempDir())
	s := joinedModel(t, 1).Settings
	s.Architecture, s.Frames, s.Backbone.OwnSize = config.Adapter, 3, 0
	spec, err := model.EncoderSpec(s)
	require.NoError(t, err)
	f := &model.File{Settings: s, Weights: spec.Init(1)}
	const frame = 32 * 32 * 3
	video := randomBytes(4 * frame)
	pixels := slices.Concat(video[:3*frame], video[frame:])

	d, e := frozen(t, f)
	got, err := e.Pooling().Keeping().Features(pixels)
	require.NoError(t, err)
	require.Len(t, cached(t), 4)

	in, err := d.UploadAll(f.Weights)
	require.NoError(t, err)
	in["pixels"], err = d.Upload(pixels, model.ClipDims(s.Clip, 2)...)
	require.NoError(t, err)
	out, err := d.Jit("whole", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
		scope := model.NewScope(d.Ops, model.Frozen, in)
		pooled, _ := model.Pool(model.Maps(scope, s.Encoder, model.Unit(in["pixels"])))
		return engine.Nodes{"pooled": pooled}
	}).Call(in)
	require.NoError(t, err)
	want, err := out["pooled"].Download()
	require.NoError(t, err)
	require.InDeltaSlice(t, want.Data, got, 1e-4)
}

func TestTheCacheOfPatchesNeverChangesAResult(t *testing.T) {
	f := joinedModel(t, 1)
	pixels := randomBytes(2 * f.Settings.ClipBytes())
	t.Setenv("CATE_CACHE", t.TempDir())
	_, e := frozen(t, f)
	want, err := e.Features(pixels)
	require.NoError(t, err)
	require.Empty(t, cached(t), "only videos that will be seen again are kept")
	ofOther := featuresOf(t, joinedModel(t, 2), pixels)

	require.Equal(t, want, featuresOf(t, f, pixels), "beside another backbone's")
	require.Len(t, cached(t), 4)
	require.Equal(t, want, featuresOf(t, f, pixels), "from the cache")
	require.NotEqual(t, want, ofOther)
	for _, path := range cached(t) {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, make([]byte, info.Size()), 0o666))
	}
	require.Equal(t, want, featuresOf(t, f, pixels), "from a damaged one")
	t.Setenv("CATE_CACHE", cached(t)[0])
	require.Equal(t, want, featuresOf(t, f, pixels), "with one that cannot be written")
}

func TestABackboneIsRoundedUnlessAPrecisionIsAskedFor(t *testing.T) {
	if !kernel.Available {
		t.Skip("only fused loops round")
	}
	t.Setenv("CATE_CACHE", t.TempDir())
	f := joinedModel(t, 1)
	pixels := randomBytes(f.Settings.ClipBytes())
	exact := featuresOf(t, f, pixels)
	d, err := engine.Open(engine.Options{Device: "cpu"})
	require.NoError(t, err)
	defer d.Close()
	e, err := model.Freeze(d, f)
	require.NoError(t, err)
	rounded, err := e.Features(pixels)
	require.NoError(t, err)
	own := model.Features(ownModel(t).Settings.Encoder)
	require.Equal(t, exact[:own], rounded[:own])
	require.NotEqual(t, exact, rounded, "nor are they taken from the cache")
	require.InDeltaSlice(t, exact, rounded, 0.01)
}
