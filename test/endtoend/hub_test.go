package endtoend

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/engine/mpi/mpitest"
	"cate/internal/hub/hubtest"
)

const published = "hf://owner/vit"

func publish(t *testing.T) *hubtest.Hub {
	program(t) // built with the user's own variables
	h := hubtest.New(t)
	h.Publish("owner/vit", "main", hubtest.ViT(t))
	return h
}

func TestAPublishedModelGoesWhereverAModelDoes(t *testing.T) {
	publish(t)
	data := videos(t, 12)
	t.Chdir(t.TempDir())
	cate := func(line string) *process {
		return start(t, strings.Fields(strings.NewReplacer("MODEL", published, "DATA", data).Replace(line))...)
	}
	cate("embed MODEL DATA -o hub.npy").ends(0, "downloading owner/vit (model.safetensors", "licence apache-2.0")

	t.Setenv("HF_HUB_OFFLINE", "1")
	cate("import MODEL -o own.safetensors").ends(0, "(vit)")
	cate("embed own.safetensors DATA -o own.npy").ends(0)
	fromHub, err := os.ReadFile("hub.npy")
	require.NoError(t, err)
	fromFile, err := os.ReadFile("own.npy")
	require.NoError(t, err)
	require.Equal(t, fromHub, fromFile)

	cate("export MODEL -o vit.onnx").ends(0, "features [N, 16]")
	cate("index MODEL DATA -o index").ends(0, "12 added")
	cate("search MODEL index DATA/class0/00.mp4").ends(0, "00.mp4")
	cate("eval linear MODEL DATA -o classifier.safetensors").ends(0)
	cate("predict MODEL DATA").fails("classifier")
	cate("report MODEL -o report.html").ends(2, "a report is about runs")
	cate("embed hf://owner/other DATA -o other.npy").fails("hf://owner/other", "offline")
	cate("embed hf://../vit DATA -o other.npy").ends(2, "hf://OWNER/NAME")
	require.NoDirExists(t, "hf:")

	require.NoError(t, os.RemoveAll(os.Getenv("HF_HOME")))
	cate("predict classifier.safetensors DATA").ends(0, "class1")
}

func TestAnInterruptedOrTamperedDownloadLeavesNothing(t *testing.T) {
	h := publish(t)
	out := filepath.Join(t.TempDir(), "vit.safetensors")
	onWeights := func(answer http.HandlerFunc) {
		h.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			mine := r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, ".safetensors")
			if mine {
				answer(w, r)
			}
			return mine
		})
	}
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		var begun atomic.Bool
		onWeights(func(w http.ResponseWriter, r *http.Request) {
			_, _ = w.Write([]byte("the start"))
			_ = http.NewResponseController(w).Flush()
			begun.Store(true)
			<-r.Context().Done()
		})
		p := start(t, "import", published, "-o", out)
		p.until(begun.Load)
		p.signal(signal).ends(status)
	}
	onWeights(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("other weights")) })
	start(t, "import", published, "-o", out).fails(published, "damaged or tampered with")
	require.NoFileExists(t, out)

	h.Intercept(nil)
	start(t, "import", published, "-o", out).ends(0)
}

func TestRanksShareOneDownload(t *testing.T) {
	h := publish(t)
	out := filepath.Join(t.TempDir(), "features.npy")
	launch(t, mpitest.Command(t, 3, program(t), "embed", published, videos(t, 4), "-o", out)).ends(0)
	downloads := 0
	for _, r := range h.Requests() {
		if r.Storage {
			downloads++
		}
	}
	require.Equal(t, 1, downloads)
}
