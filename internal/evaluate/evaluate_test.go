package evaluate

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/dataset/datasettest"
	"cate/internal/disk"
	"cate/internal/encoder"
	"cate/internal/model"
	"cate/internal/train"
	"cate/internal/work"
)

// fixture is a tiny untrained model and a miniature set.
type fixture struct {
	*testing.T
	path, dir string
	model     *encoder.Model
}

func newFixture(t *testing.T, layout string, origin model.Origin) *fixture {
	t.Setenv("CATE_CACHE", t.TempDir())
	s := config.Small()
	s.Frames, s.Stride, s.Size, s.FPS, s.Width = 2, 2, 16, 12, 4
	spec, err := model.EncoderSpec(s)
	require.NoError(t, err)
	f := &fixture{T: t, path: filepath.Join(t.TempDir(), model.FileName), dir: datasettest.Write(t, layout)}
	untrained := model.File{Settings: s, Weights: spec.Init(1), Facts: model.Facts{Origin: origin}}
	require.NoError(t, untrained.Save(f.path))
	f.model = f.open(f.path)
	return f
}

func (f *fixture) open(path string) *encoder.Model {
	m, err := encoder.Open(f.Context(), path, work.Options{Device: "cpu"})
	require.NoError(f, err)
	f.Cleanup(m.Close)
	return m
}

func (f *fixture) data(o dataset.Options) *dataset.Set {
	data, err := dataset.Load(f.Context(), f.dir, dataset.LoadOptions{Options: o}, work.Options{})
	require.NoError(f, err)
	return data
}

func (f *fixture) try(task string, o Options) (*Result, error) {
	return New(f.model, f.data(dataset.Options{})).Run(f.Context(), task, o)
}

func (f *fixture) evaluate(task string, o Options) *Result {
	e, err := f.try(task, o)
	require.NoError(f, err)
	return e
}

func (f *fixture) edit(name, old, replacement string) {
	path := filepath.Join(f.dir, name)
	text, err := os.ReadFile(path)
	require.NoError(f, err)
	require.Contains(f, string(text), old)
	require.NoError(f, os.WriteFile(path, []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
}

func steps(n int) train.Options {
	return train.Options{Configure: func(s *config.Settings) error {
		s.Steps, s.Batch = n, 4
		return nil
	}}
}

func TestSavedClassifiersPredictAsTheyWereScored(t *testing.T) {
	f := newFixture(t, "list", model.Origin{})
	for _, c := range []struct {
		task, protocol, output string
		frames, stride         int
	}{
		{"linear", "", "out.safetensors", 2, 2},
		{"linear", "paper", "out", 4, 1},
		{"finetune", "", "out.safetensors", 2, 2},
	} {
		output := filepath.Join(t.TempDir(), c.output)
		e := f.evaluate(c.task, Options{Protocol: c.protocol, Output: output, Train: steps(4)})
		saved := f.open(output)
		require.Equal(t, e.Classes, saved.Classes)
		require.Equal(t, []int{c.frames, c.stride}, []int{saved.Settings.Frames, saved.Settings.Stride})
		const stem = "encoder.blocks.0.conv.weight"
		frozen := slices.Equal(f.model.Weights[stem].Data, saved.Weights[stem].Data)
		require.Equal(t, c.task == "linear", frozen)

		set := f.data(dataset.Options{})
		split, err := set.Evaluation()
		require.NoError(t, err)
		set.Items = split.Test
		confusion, scored := [][]int{{0, 0, 0}, {0, 0, 0}, {0, 0, 0}}, 0
		_, err = saved.Predict(t.Context(), set, encoder.PredictOptions{}, func(p encoder.Prediction) error {
			confusion[split.Test[scored].Label][slices.Index(e.Classes, p.Labels[0].Label)]++
			scored++
			return nil
		})
		require.NoError(t, err)
		require.Equal(t, e.Confusion, confusion)
	}
}

func TestEvaluationReplacesOnlyItsOwnOutput(t *testing.T) {
	f := newFixture(t, "list", model.Origin{})
	own, unfinished := filepath.Join(t.TempDir(), "own.safetensors"), t.TempDir()
	for range 2 {
		f.evaluate("linear", Options{Output: own})
	}
	notes := filepath.Join(t.TempDir(), "notes.safetensors")
	require.NoError(t, os.WriteFile(notes, []byte("mine"), 0o600))
	taken := map[string]string{f.path: "linear", filepath.Dir(f.path): "finetune", notes: "linear", own: "finetune"}
	for output, task := range taken {
		_, err := f.try(task, Options{Output: output})
		require.ErrorContains(t, err, "would be replaced")
	}
	f.interrupt(Options{Output: unfinished, Train: steps(4)})
	_, err := f.try("linear", Options{Output: unfinished})
	require.ErrorContains(t, err, "belongs to a finetune run")
}

// interrupt stops a fine-tuning after its second step.
func (f *fixture) interrupt(o Options) {
	ctx, cancel := context.WithCancel(f.Context())
	defer cancel()
	m := f.open(f.path)
	m.Work.Progress = func(p work.Progress) {
		if p.Metrics != nil && p.Done == 2 {
			cancel()
		}
	}
	_, err := New(m, f.data(dataset.Options{})).Run(ctx, "finetune", o)
	require.ErrorIs(f, err, context.Canceled)
}

func TestFinetuningResumesOnlyTheSameJob(t *testing.T) {
	f := newFixture(t, "list", model.Origin{})
	var taken []int
	f.model.Work.Progress = func(p work.Progress) {
		if p.Metrics != nil {
			taken = append(taken, p.Done)
		}
	}
	to := func(name string) Options {
		return Options{Output: filepath.Join(t.TempDir(), name), Train: steps(4)}
	}
	unbroken, file, folder := to("unbroken"), to("file.safetensors"), to("folder")
	f.evaluate("finetune", unbroken)
	for _, o := range []Options{file, folder} {
		f.interrupt(o)
		taken = nil
		f.evaluate("finetune", o)
		require.Equal(t, []int{3, 4}, taken)
		require.Equal(t, f.open(unbroken.Output).Weights, f.open(o.Output).Weights)
	}
	left, err := os.ReadDir(filepath.Join(os.Getenv("CATE_CACHE"), "training"))
	require.NoError(t, err)
	require.Empty(t, left)

	f.interrupt(Options{Train: steps(4)})
	f.edit("train.csv", ",left", ",right")
	taken = nil
	f.evaluate("finetune", Options{Train: steps(4)})
	require.Equal(t, []int{1, 2, 3, 4}, taken)
	_, err = f.try("finetune", folder)
	require.ErrorContains(t, err, "another length, size or label")
}

func TestOfficialSplitsAreAveragedUnlessTheModelHasSeenThem(t *testing.T) {
	f := newFixture(t, "hmdb51", model.Origin{Layout: "kinetics", Split: 1})
	embedded := 0
	f.model.Work.Progress = func(p work.Progress) {
		if p.Stage == "embedding" && p.Done > 0 {
			embedded++
		}
	}
	e := f.evaluate("linear", Options{})
	require.Equal(t, datasettest.Classes*(datasettest.PerClass+1), embedded)
	require.Len(t, e.Parts, 3)
	require.InDelta(t, (*e.Parts[0].Top1+*e.Parts[1].Top1+*e.Parts[2].Top1)/3, *e.Top1, 1e-9)
	require.Empty(t, e.Notes)
	second, err := New(f.model, f.data(dataset.Options{Split: 2})).Run(t.Context(), "linear", Options{})
	require.NoError(t, err)
	require.Equal(t, second.Confusion, e.Parts[1].Confusion)
	require.Equal(t, "split 1", f.evaluate("retrieval", Options{}).Name)

	tuned := t.TempDir()
	require.Len(t, f.evaluate("finetune", Options{Output: tuned, Train: steps(1)}).Parts, 3)
	f.model = f.open(filepath.Join(tuned, "split-2"))
	e = f.evaluate("linear", Options{})
	require.Equal(t, "split 2", e.Name)
	require.Contains(t, e.Notes[0], "scoring split 2 alone")
	third := New(f.model, f.data(dataset.Options{Split: 3}))
	_, err = third.Run(t.Context(), "linear", Options{})
	require.ErrorIs(t, err, ErrSeen, "it has learnt the labels of that split")
	e, err = third.Run(t.Context(), "linear", Options{KeepSeen: true})
	require.NoError(t, err)
	require.Contains(t, e.Notes[1], "has seen videos that split 3 scores")
}

func TestAnEvaluatorEmbedsEachVideoOnce(t *testing.T) {
	f := newFixture(t, "list", model.Origin{})
	embedded := 0
	f.model.Work.Progress = func(p work.Progress) {
		if p.Stage == "embedding" && p.Done > 0 {
			embedded++
		}
	}
	set := f.data(dataset.Options{})
	e := New(f.model, set)
	for _, task := range []string{Linear, Retrieval, "few-shot"} {
		_, err := e.Run(t.Context(), task, Options{})
		require.NoError(t, err)
	}
	require.Equal(t, len(set.Items), embedded)

	early, err := e.Run(t.Context(), "early", Options{})
	require.NoError(t, err)
	require.Equal(t, 2*len(set.Items), embedded, "first frames have features of their own")
	require.Equal(t, f.evaluate("early", Options{}), early)
}

func TestAnEvaluatorScansEachSplitOnce(t *testing.T) {
	f := newFixture(t, "hmdb51", model.Origin{Layout: "hmdb51", Split: 2})
	scanned := 0
	f.model.Work.Progress = func(p work.Progress) {
		if p.Stage == "scanning" {
			scanned++
		}
	}
	e := New(f.model, f.data(dataset.Options{}))
	_, err := e.Run(t.Context(), Linear, Options{})
	require.NoError(t, err)
	require.Positive(t, scanned)

	scanned = 0
	second, err := e.Run(t.Context(), Retrieval, Options{})
	require.NoError(t, err)
	require.Equal(t, "split 2", second.Name)
	require.Zero(t, scanned)
}

func TestLocationIsTheGeometricMeanOfXAndY(t *testing.T) {
	e := newFixture(t, "dsprites", model.Origin{Layout: "dsprites", All: true}).
		evaluate("linear", Options{Readout: Mean})
	require.Equal(t, []string{"location", "x", "y"}, []string{e.Name, e.Parts[0].Name, e.Parts[1].Name})
	require.NotEqual(t, *e.Parts[0].Top1, *e.Parts[1].Top1)
	require.InDelta(t, math.Sqrt(*e.Parts[0].Top1**e.Parts[1].Top1), *e.Top1, 1e-9)
	require.NotNil(t, e.Top5)
	require.Contains(t, e.Notes[0], "--all")
}

func TestEvaluationCountsWhatItLeavesOut(t *testing.T) {
	f := newFixture(t, "list", model.Origin{})
	f.edit("train.csv", ",left", ",")
	const badFromTheStart = "videos/1.mp4" // a test video
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, badFromTheStart), nil, 0o600))
	data := f.data(dataset.Options{})
	for _, vanishes := range []string{"videos/6.mp4", "videos/2.mp4"} { // one of each side
		require.NoError(t, os.Remove(filepath.Join(f.dir, vanishes)))
	}
	for _, task := range []string{"linear", "retrieval", "finetune"} {
		e, err := New(f.model, data).Run(t.Context(), task, Options{Train: steps(6)})
		require.NoError(t, err)
		require.Equal(t, []int{10, 1, 2, 1, 3}, []int{e.Train, e.Test, e.Unscored, e.Unlabelled, e.Skipped}, task)
	}
}

func TestFewShotDrawsAreSeeded(t *testing.T) {
	f := newFixture(t, "list", model.Origin{})
	drawn := func(seed uint64) []Trial {
		e := New(f.model, f.data(dataset.Options{}))
		trials, err := e.Trials(t.Context(), "few-shot", Options{Shots: 2, Seed: seed})
		require.NoError(t, err)
		return trials
	}
	require.Equal(t, drawn(1)[0].Train, drawn(1)[0].Train)
	require.NotEqual(t, drawn(1)[0].Train, drawn(1)[1].Train)
	require.NotEqual(t, drawn(1)[0].Train, drawn(2)[0].Train)

	e := f.evaluate("few-shot", Options{Shots: 2, Draws: 3})
	require.Len(t, e.Parts, 3)
	require.Equal(t, 2*datasettest.Classes, e.Train)
	require.NotNil(t, e.Spread)
	require.Contains(t, f.evaluate("few-shot", Options{Draws: 1}).Notes[0], "fewer than 5 training videos")
}

func TestTimeShiftNeedsNoLabels(t *testing.T) {
	f := newFixture(t, "list", model.Origin{})
	f.dir = filepath.Join(f.dir, "videos")
	_, err := f.try("linear", Options{})
	require.ErrorContains(t, err, "it has no labels")
	e := f.evaluate("time-shift", Options{})
	require.Equal(t, []int{12, 3}, []int{e.Train, e.Test})
	require.Contains(t, e.Notes[0], "held out from the probe")
	commonest := 0
	for _, row := range e.Confusion {
		pairs := 0
		for _, n := range row {
			pairs += n
		}
		commonest = max(commonest, pairs)
	}
	require.InDelta(t, 100*float64(commonest)/(3*testPairs), *e.Commonest, 1e-9)

	f.dir = datasettest.Write(t, "clevr")
	_, err = f.try("time-shift", Options{})
	require.ErrorContains(t, err, "no time shift to tell")
}

func TestStoredEvaluationsHaveAVersion(t *testing.T) {
	all, err := Read("testdata/evaluated")
	require.NoError(t, err)
	require.Equal(t, []Result{{
		Task: "linear", Data: "/videos", Split: "val", Top1: new(75.0), Train: 16, Test: 4,
		Classes: []string{"run", "walk"}, AveragePrecision: []float64{100, 50}, Confusion: [][]int{{2, 0}, {1, 1}},
	}}, all)

	run := t.TempDir()
	none, err := Read(run)
	require.NoError(t, err)
	require.Empty(t, none)
	require.NoError(t, all[0].Save(run))
	again, err := Read(run)
	require.NoError(t, err)
	require.Equal(t, all, again)
	later := []byte(`{"version": 2, "top1": []}`)
	require.NoError(t, os.WriteFile(filepath.Join(run, StoredDir, "later.json"), later, 0o600))
	_, err = Read(run)
	require.ErrorIs(t, err, disk.ErrNewer)
}
