// The documented way from a video file to a label through ONNX Runtime, against `cate predict`.

package interop_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/dataset/datasettest"
	"cate/internal/encoder"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/video"
	"cate/internal/video/videotest"
)

// windowsOf gives a case with the distinct windows that predict takes of a video.
func windowsOf(t *testing.T, path string, clip config.Clip) sample {
	info, err := video.Probe(path)
	require.NoError(t, err)
	s, items := sample{folder: t.TempDir()}, []dataset.Item{{Path: path, Info: info}}
	o := loader.WindowOptions{Clip: clip}
	require.NoError(t, loader.Windows(t.Context(), items, o, func(w loader.Window) error {
		s.pixels = append(s.pixels, w.Pixels...)
		return nil
	}))
	s.save(t, clip)
	return s
}

func TestONNXClassifiesAVideoAsPredictDoes(t *testing.T) {
	settings := config.Fast()
	settings.Frames, settings.Stride, settings.FPS, settings.Width = 4, 2, 20, 4
	dir, data := t.TempDir(), datasettest.Write(t, "list")
	require.NoError(t, seasoned(t, settings).Save(filepath.Join(dir, model.FileName)))
	for _, readout := range []string{"grid", "mean"} {
		classifier := filepath.Join(dir, readout+".safetensors")
		cate(t, "eval", "linear", dir, data, "--readout", readout, "-o", classifier)
		predict := func(frames int) (probabilities []float32, windows sample) {
			path := filepath.Join(t.TempDir(), "a.mp4")
			videotest.Recording{}.Cut(t, path, 0, frames)
			var printed struct{ Predictions []encoder.Prediction }
			out := run(t, filepath.Join(scratch, "cate"), "predict", classifier, path, "--json")
			require.NoError(t, json.Unmarshal(out, &printed))
			byClass := map[string]float32{}
			for _, guess := range printed.Predictions[0].Labels {
				byClass[guess.Label] = guess.Probability
			}
			return []float32{byClass["down"], byClass["left"], byClass["right"]}, windowsOf(t, path, settings.Clip)
		}
		const window = 7 // ticks
		want, s := predict(window)
		cate(t, "export", classifier, "-o", s.path("clips.onnx"))
		got := consume[map[int]map[string][]float32](t, "onnxruntime", s.path("clips.onnx"), s.casePath(), "2")
		require.InDeltaSlice(t, append(want, want...), got[2]["probabilities"], 2e-3, readout)

		want, s = predict(30)
		cate(t, "export", classifier, "-o", s.path("video.onnx"), "--video")
		whole := consume[[]float32](t, "video", s.path("video.onnx"), s.casePath(), "30")
		require.InDeltaSlice(t, want, whole, 2e-3, readout)
	}
}
