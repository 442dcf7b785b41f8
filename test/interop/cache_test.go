package interop_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/exchange"
	"cate/internal/hub"
	"cate/internal/hub/hubtest"
	"cate/internal/model"
	"cate/internal/work"
)

const printFiles = `
import sys
from huggingface_hub import hf_hub_download
for name in sys.argv[1:]:
    print(hf_hub_download("owner/vit", name))
`

func acceptAll(string) (needsPreprocessing bool, err error) { return true, nil }

func TestTheHubsCacheIsSharedWithPython(t *testing.T) {
	files := []string{"config.json", "preprocessor_config.json", "model.safetensors"}
	python := func(t *testing.T) []string {
		return strings.Fields(string(run(t, interpreter, append([]string{"-c", printFiles}, files...)...)))
	}
	t.Run("Python first", func(t *testing.T) {
		h := hubtest.New(t)
		h.Publish("owner/vit", "main", hubtest.ViT(t))
		// Python tells the storage from the hub by its host's name, and not by its port.
		h.Storage.URL = strings.Replace(h.Storage.URL, "127.0.0.1", "localhost", 1)
		paths := python(t)
		h.Requests()
		dir, err := hub.Fetch(t.Context(), "hf://owner/vit", acceptAll, work.Options{})
		require.NoError(t, err)
		require.Equal(t, filepath.Dir(paths[0]), dir)
		require.Equal(t, []hubtest.Request{{Method: http.MethodHead, File: "config.json"}}, h.Requests())
	})
	t.Run("cate first", func(t *testing.T) {
		h, published := hubtest.New(t), hubtest.ViT(t)
		h.Publish("owner/vit", "main", published)
		_, err := hub.Fetch(t.Context(), "hf://owner/vit", acceptAll, work.Options{})
		require.NoError(t, err)
		t.Setenv("HF_HUB_OFFLINE", "1")
		paths := python(t)
		require.Len(t, paths, len(files))
		for i, path := range paths {
			contents, err := os.ReadFile(path)
			require.NoError(t, err)
			require.Equal(t, published[files[i]], contents)
		}
	})
}

func TestTheHubHasTheDefaultModelAsItIsPinned(t *testing.T) {
	run(t, "true") // which skips the test outside `make test-interop`
	f, err := exchange.Open(t.Context(), hub.Default, work.Options{})
	require.NoError(t, err)
	require.Equal(t, 384, model.Features(f.Settings.Encoder))
}
