// The promises of the public API: safe from many goroutines, errors and not panics, and usable from another module.

package cate_test

import (
	"context"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/dataset/datasettest"
)

func TestMain(m *testing.M) { datasettest.Main(m) }

const (
	exampleModel = "testdata/model.safetensors"
	exampleVideo = "testdata/recording.mp4"
)

func openExamples(t *testing.T, o cate.Options) (*cate.Model, *cate.Data) {
	model, err := cate.Open(exampleModel, o)
	require.NoError(t, err)
	t.Cleanup(model.Close)
	data, err := cate.OpenData(t.Context(), "testdata/videos", cate.DataOptions{}, cate.Options{})
	require.NoError(t, err)
	return model, data
}

func errorOf[T any](_ T, err error) error { return err }

func grey(width, height int) image.Image { return image.NewGray(image.Rect(0, 0, width, height)) }

func TestManyGoroutinesEmbedAsOneDoes(t *testing.T) {
	model, data := openExamples(t, cate.Options{})
	files := data.Summary().Files
	got, failures := make([][]float32, 8*len(files)), make([]error, 8*len(files))
	var all sync.WaitGroup
	for i := range got { // before any other call, so that the goroutines also compile at once
		all.Go(func() { got[i], failures[i] = model.EmbedFile(t.Context(), files[i%len(files)].Path) })
	}
	all.Wait()
	require.NotEqual(t, got[0], got[1])
	for i := range got {
		require.NoError(t, failures[i])
		want, err := model.EmbedFile(t.Context(), files[i%len(files)].Path)
		require.NoError(t, err)
		require.Equal(t, want, got[i])
	}
}

func TestCloseLetsCallsUnderWayFinish(t *testing.T) {
	var model *cate.Model
	model, data := openExamples(t, cate.Options{Progress: func(cate.Progress) { model.Close() }})
	rows := 0
	_, err := model.Embed(t.Context(), data, cate.EmbedOptions{}, func(cate.Embedding) error {
		rows++
		return nil
	})
	require.NoError(t, err)
	require.Equal(t, 4, rows)
	require.ErrorContains(t, errorOf(model.EmbedFile(t.Context(), exampleVideo)), "closed")
}

func TestAnInterruptedIndexKeepsItsWork(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	model, _ := openExamples(t, cate.Options{Progress: func(p cate.Progress) {
		if p.Stage == "indexing" && p.Done > 0 {
			cancel()
		}
	}})
	data, err := cate.OpenData(ctx, datasettest.Write(t, "folder"), cate.DataOptions{}, cate.Options{})
	require.NoError(t, err)
	dir := t.TempDir()
	require.ErrorIs(t, errorOf(model.Index(ctx, data, dir, cate.IndexOptions{Hop: 0.1})), context.Canceled)
	r, err := model.Index(t.Context(), data, dir, cate.IndexOptions{})
	require.NoError(t, err)
	require.Positive(t, r.Unchanged)
	require.Positive(t, r.Added)
	require.Equal(t, data.Summary().Videos, r.Videos)
}

func TestAModelOrDataThatIsNotOpenGivesErrors(t *testing.T) {
	open, data := openExamples(t, cate.Options{})
	closed, _ := openExamples(t, cate.Options{})
	closed.Close()
	ctx, dir := t.Context(), t.TempDir()
	withData := func(m *cate.Model, d *cate.Data) []error {
		return []error{
			errorOf(m.Embed(ctx, d, cate.EmbedOptions{}, func(cate.Embedding) error { return nil })),
			errorOf(m.Predict(ctx, d, cate.PredictOptions{}, func(cate.Prediction) error { return nil })),
			errorOf(m.Index(ctx, d, dir, cate.IndexOptions{})),
			errorOf(m.Evaluate(ctx, "linear", d, cate.EvalOptions{})),
		}
	}
	var failures []error
	for _, m := range []*cate.Model{nil, {}, closed} {
		failures = append(failures, withData(m, data)...)
		failures = append(failures,
			errorOf(m.EmbedFile(ctx, exampleVideo)),
			errorOf(m.EmbedFrames([]image.Image{grey(8, 8)})),
			errorOf(m.Search(ctx, dir, exampleVideo, cate.SearchOptions{})))
		require.NotPanics(t, func() {
			m.Settings()
			m.Close()
		})
	}
	for _, d := range []*cate.Data{nil, {}} {
		failures = append(failures, withData(open, d)...)
		failures = append(failures,
			errorOf(cate.Pretrain(ctx, d, dir, cate.PretrainOptions{})),
			errorOf(cate.Ablate(ctx, "", d, dir, cate.AblateOptions{})),
			errorOf(d.Prepare(ctx, dir, 0, cate.Options{})))
		require.Zero(t, d.Summary())
	}
	for i, err := range failures {
		require.ErrorIs(t, err, cate.ErrUsage, "call %d", i)
	}
}

func TestBadInputGivesErrors(t *testing.T) {
	model, data := openExamples(t, cate.Options{})
	ctx := t.Context()
	nan := math.NaN()
	frames := func(frames ...image.Image) error { return errorOf(model.EmbedFrames(frames)) }
	pretrain := func(custom ...cate.Augmentation) error {
		o := cate.PretrainOptions{Preset: "small", Augmentations: custom}
		o.Configure = func(s *cate.Settings) error {
			s.Encode = []string{custom[0].Name}
			return shrink(s)
		}
		run := t.TempDir()
		_, err := cate.Pretrain(ctx, data, run, o)
		require.NoFileExists(t, filepath.Join(run, "model.safetensors"))
		return err
	}
	draw := func(_ *rand.Rand, tau []float32) { tau[0] = float32(nan) }
	apply := func(cate.Clip, []float32) {}
	mine := cate.Augmentation{Name: "mine", Width: 1, Draw: draw, Apply: apply}
	for i, c := range []struct {
		want string
		err  error
	}{
		{"at least one frame", frames()},
		{"frame 1 is nil", frames(grey(8, 8), nil)},
		{"frame 0 is nil", frames((*image.RGBA)(nil))},
		{"frame 0 is empty", frames(grey(0, 8))},
		{"frame 1 is 8×9, but frame 0 is 8×8", frames(grey(8, 8), grey(8, 9))},
		{"frame 0", frames(image.White)},
		{"absent.mp4", errorOf(model.EmbedFile(ctx, "absent.mp4"))},
		{"go.mod", errorOf(model.EmbedFile(ctx, "go.mod"))},
		{"no such file", errorOf(cate.Open("", cate.Options{}))},
		{exampleVideo, errorOf(cate.Open(exampleVideo, cate.Options{}))},
		{"unknown device", errorOf(cate.Open(exampleModel, cate.Options{Device: "abacus"}))},
		{"cannot open", errorOf(cate.OpenData(ctx, "", cate.DataOptions{}, cate.Options{}))},
		{"no function", errorOf(model.Embed(ctx, data, cate.EmbedOptions{}, nil))},
		{"negative", errorOf(model.Embed(ctx, data, cate.EmbedOptions{Hop: nan}, nil))},
		{"no function", errorOf(model.Predict(ctx, data, cate.PredictOptions{}, nil))},
		{"negative", errorOf(model.Predict(ctx, data, cate.PredictOptions{Top: -1}, nil))},
		{"not NaN", errorOf(model.Index(ctx, data, t.TempDir(), cate.IndexOptions{Hop: nan}))},
		{"folder", errorOf(model.Index(ctx, data, "", cate.IndexOptions{}))},
		{"not an index", errorOf(model.Search(ctx, t.TempDir(), exampleVideo, cate.SearchOptions{}))},
		{"from NaN", errorOf(model.Search(ctx, "", "", cate.SearchOptions{From: nan}))},
		{"guess", errorOf(model.Evaluate(ctx, "guess", data, cate.EvalOptions{}))},
		{"no data", errorOf(cate.Ablate(ctx, "heads", data, t.TempDir(), cate.AblateOptions{Eval: []*cate.Data{nil}}))},
		{"must end in", errorOf(cate.Import("", "", cate.ImportOptions{}))},
		{"at least one run", cate.WriteReport(ctx, nil, "", cate.ReportOptions{})},
		{"must end in", errorOf(cate.Export("", ""))},
		{"needs a name, a width", pretrain(cate.Augmentation{Name: "mine", Width: 1, Draw: draw})},
		{"needs a name, a width", pretrain(cate.Augmentation{Name: "mine", Width: -1, Draw: draw, Apply: apply})},
		{`named "crop"`, pretrain(cate.Augmentation{Name: "crop", Width: 1, Draw: draw, Apply: apply})},
		{`named "mine"`, pretrain(mine, mine)},
		{`"mine": it drew [NaN]`, pretrain(mine)},
		{"index out of range", pretrain(cate.Augmentation{
			Name:  "mine",
			Width: 1,
			Draw:  func(*rand.Rand, []float32) {},
			Apply: func(c cate.Clip, _ []float32) { c.Pixels[1<<30]++ },
		})},
	} {
		require.ErrorContains(t, c.err, c.want, "case %d", i)
	}
}

const otherProgram = `package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"cate"
)

func main() {
	model, err := cate.Open(os.Args[1], cate.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	fmt.Println(model.EmbedFile(context.Background(), os.Args[2]))
}
`

// The other module is made as docs/api.md says, but from the modules that are already on this machine.
func TestAnotherModuleEmbedsAVideo(t *testing.T) {
	root, err := os.Getwd()
	require.NoError(t, err)
	sums, err := os.ReadFile("go.sum")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o666))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(otherProgram), 0o666))
	goTool := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		cmd.Stderr = t.Output()
		out, err := cmd.Output()
		require.NoError(t, err, args)
		return string(out)
	}
	goTool("mod", "init", "example.com/other")
	goTool("mod", "edit", "-require=cate@v0.0.0", "-replace=cate="+root)
	got := goTool("run", "-mod=mod", ".", filepath.Join(root, exampleModel), filepath.Join(root, exampleVideo))

	model, _ := openExamples(t, cate.Options{})
	require.Equal(t, fmt.Sprintln(model.EmbedFile(t.Context(), exampleVideo)), got)
}

func TestAblateVariesSettings(t *testing.T) {
	data, err := cate.OpenData(t.Context(), datasettest.Write(t, "list"), cate.DataOptions{}, cate.Options{})
	require.NoError(t, err)
	o := cate.AblateOptions{Preset: "small", Seeds: 1, Readout: "mean", Validate: true}
	o.Vary = []cate.Variation{{Setting: "encode", Values: []string{"crop,time"}}}
	o.Configure = func(s *cate.Settings) error {
		s.Frames, s.Size, s.Width, s.Hidden, s.Layers, s.Batch, s.Steps = 2, 16, 4, 16, 1, 4, 2
		return nil
	}
	table, err := cate.Ablate(t.Context(), "", data, t.TempDir(), o)
	require.NoError(t, err)
	require.Equal(t, map[string]string{"encode": "crop,time"}, table.Rows[1].Settings)
	require.Regexp(t, `(?s)Varying encode.*training split.*mean read-out.*untrained.*encode=crop\+time`, table.String())

	o.Eval = []*cate.Data{data}
	require.ErrorContains(t, errorOf(cate.Ablate(t.Context(), "", data, t.TempDir(), o)), "cannot go with --eval")
}
