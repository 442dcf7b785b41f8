package exchange

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/hub"
	"cate/internal/hub/hubtest"
	"cate/internal/model"
	"cate/internal/work"
)

func TestEveryNameOfAModelOpensTheSameOne(t *testing.T) {
	h, files := hubtest.New(t), hubtest.ViT(t)
	commit := h.Publish("owner/vit", "main", files)
	want, err := Open(t.Context(), "hf://owner/vit", work.Options{})
	require.NoError(t, err)
	s := want.Settings
	require.Equal(t, []any{1, 32, []float64{0.25, 0.5, 0.75}}, []any{s.Frames, s.Size, s.Mean})

	// A config.json beside cate's own model does not make the folder a published one.
	own := hubtest.Files{"config.json": []byte("{}")}.Write(t)
	imported := filepath.Join(own, model.FileName)
	_, err = ImportFile(t.Context(), "hf://owner/vit", imported, ImportOptions{}, work.Options{})
	require.NoError(t, err)

	cached := filepath.Join(h.Cache, "models--owner--vit")
	for _, name := range []string{
		"hf://owner/vit@" + commit, cached, filepath.Join(cached, "snapshots", commit), files.Write(t), own, imported,
	} {
		got, err := Open(t.Context(), name, work.Options{})
		require.NoError(t, err, name)
		require.Equal(t, want.ID(), got.ID(), name)
	}
}

func TestAnUnsupportedModelIsRefusedBeforeItsWeights(t *testing.T) {
	h := hubtest.New(t)
	h.Publish("owner/bert", "main", hubtest.Files{"config.json": []byte(`{"model_type": "bert"}`), model.FileName: {1}})
	_, err := Open(t.Context(), "hf://owner/bert", work.Options{})
	for _, word := range []string{"hf://owner/bert", `"bert" is not supported`, "DINOv2", "ResNet", "VideoMAE"} {
		require.ErrorContains(t, err, word)
	}
	require.False(t, hub.IsUnavailable(err))
	for _, r := range h.Requests() {
		require.Equal(t, "config.json", r.File)
	}
}

func TestAHubsNameWithoutItsSchemeGetsAHint(t *testing.T) {
	_, err := Open(t.Context(), "owner/vit", work.Options{})
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorContains(t, err, "hf://owner/vit")
	_, err = ImportFile(t.Context(), "absent/resnet.pth", "out.safetensors", ImportOptions{}, work.Options{})
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.NotContains(t, err.Error(), "hf://")
}

func TestConversionsSpareAPublishedModel(t *testing.T) {
	h, files := hubtest.New(t), hubtest.ViT(t)
	h.Publish("owner/vit", "main", files)
	dir := files.Write(t)
	weights := filepath.Join(dir, model.FileName)

	_, err := ImportFile(t.Context(), "hf://owner/vit", weights, ImportOptions{}, work.Options{})
	require.ErrorIs(t, err, fs.ErrExist)
	require.Empty(t, h.Requests(), "nothing is downloaded for an output that is refused")

	_, err = ImportFile(t.Context(), dir, weights, ImportOptions{Force: true}, work.Options{})
	require.ErrorContains(t, err, "is the input too")
	_, err = ExportFile(t.Context(), dir, weights, ExportOptions{Force: true}, work.Options{})
	require.ErrorContains(t, err, "is the input too")
	kept, err := os.ReadFile(weights)
	require.NoError(t, err)
	require.Equal(t, files[model.FileName], kept)
}
