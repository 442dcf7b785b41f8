// Import and Export on files. internal/exchange and test/interop check the weights themselves.

package cate_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/model"
)

const trunkFixture = "internal/exchange/testdata/export-v2.safetensors"

func TestImportThenExportChangesNothing(t *testing.T) {
	imported := filepath.Join(t.TempDir(), "model.safetensors")
	trunk := filepath.Join(t.TempDir(), "trunk.safetensors")
	for range 2 { // the same calls again replace their own files
		_, err := cate.Import(trunkFixture, imported, cate.ImportOptions{})
		require.NoError(t, err)
		_, err = cate.Export(imported, trunk)
		require.NoError(t, err)
	}
	want, err := os.ReadFile(trunkFixture)
	require.NoError(t, err)
	got, err := os.ReadFile(trunk)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestImportRefusesSettingsThatDoNotFit(t *testing.T) {
	out := filepath.Join(t.TempDir(), "model.safetensors")
	for name, value := range map[string]string{"width": "9", "temporal": "false", "std": "0,0,0", "frames": "many"} {
		configure := func(s *cate.Settings) error { return s.Set(name, value) }
		_, err := cate.Import(trunkFixture, out, cate.ImportOptions{Configure: configure})
		require.ErrorIs(t, err, cate.ErrUsage)
		require.ErrorContains(t, err, name)
		require.NoFileExists(t, out)
	}
}

func TestConversionsDestroyNoModel(t *testing.T) {
	run := t.TempDir()
	path := filepath.Join(run, model.FileName)
	_, err := cate.Import(trunkFixture, path, cate.ImportOptions{})
	require.NoError(t, err)
	_, err = cate.Export(path, path)
	require.ErrorContains(t, err, "is the input too")

	trained, err := model.Load(path)
	require.NoError(t, err)
	trained.Step = 10
	require.NoError(t, trained.Save(path))
	_, err = cate.ExportWith(run, path, cate.ExportOptions{Force: true})
	require.ErrorContains(t, err, "is the input too")
	_, err = cate.Import(trunkFixture, path, cate.ImportOptions{})
	require.ErrorIs(t, err, fs.ErrExist)

	kept, err := model.Load(run)
	require.NoError(t, err)
	require.Equal(t, 10, kept.Step)
}

func TestForceInTheAPI(t *testing.T) {
	const trained = "testdata/model.safetensors"
	search := func(out string, force bool) error {
		o := cate.Options{Force: force}
		m, err := cate.Open(trained, o)
		require.NoError(t, err)
		defer m.Close()
		data, err := cate.OpenData(t.Context(), "testdata/videos/up.mp4", cate.DataOptions{}, o)
		require.NoError(t, err)
		index := t.TempDir()
		_, err = m.Index(t.Context(), data, index, cate.IndexOptions{})
		require.NoError(t, err)
		return errorOf(m.Search(t.Context(), index, "testdata/videos/up.mp4", cate.SearchOptions{Page: out}))
	}
	for name, write := range map[string]func(out string, force bool) error{
		"hits.html": search,
		"model.safetensors": func(out string, force bool) error {
			return errorOf(cate.Import(trunkFixture, out, cate.ImportOptions{Force: force}))
		},
		"trunk.safetensors": func(out string, force bool) error {
			return errorOf(cate.ExportWith(trained, out, cate.ExportOptions{Force: force}))
		},
	} {
		out := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(out, []byte("mine"), 0o666))
		require.ErrorIs(t, write(out, false), fs.ErrExist, name)
		require.NoError(t, write(out, true), name)
		require.NoError(t, write(out, false), name)
	}
}
