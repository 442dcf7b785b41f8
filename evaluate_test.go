package cate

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
)

// evalFixture is a tiny untrained model and a miniature set.
type evalFixture struct {
	*testing.T
	path, dir string
	model     *Model
}

func newEvalFixture(t *testing.T, layout string, origin model.Origin) *evalFixture {
	t.Setenv("CATE_CACHE", t.TempDir())
	s := config.Small()
	s.Frames, s.Stride, s.Size, s.FPS, s.Width = 2, 2, 16, 12, 4
	spec, err := model.EncoderSpec(s.Encoder)
	require.NoError(t, err)
	f := &evalFixture{T: t, path: filepath.Join(t.TempDir(), model.FileName), dir: datasettest.Write(t, layout)}
	require.NoError(t, (&model.File{Settings: s, Weights: spec.Init(1), Facts: model.Facts{Origin: origin}}).Save(f.path))
	f.model = f.open(f.path)
	return f
}

func (f *evalFixture) open(path string) *Model {
	m, err := Open(path, Options{Device: "cpu"})
	require.NoError(f, err)
	f.Cleanup(m.Close)
	return m
}

func (f *evalFixture) data(o DataOptions) *Data {
	data, err := OpenData(f.Context(), f.dir, o, Options{})
	require.NoError(f, err)
	return data
}

func (f *evalFixture) try(task string, o EvalOptions) (*Evaluation, error) {
	return f.model.Evaluate(f.Context(), task, f.data(DataOptions{}), o)
}

func (f *evalFixture) evaluate(task string, o EvalOptions) *Evaluation {
	e, err := f.try(task, o)
	require.NoError(f, err)
	return e
}

func (f *evalFixture) edit(name, old, replacement string) {
	path := filepath.Join(f.dir, name)
	text, err := os.ReadFile(path)
	require.NoError(f, err)
	require.Contains(f, string(text), old)
	require.NoError(f, os.WriteFile(path, []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
}

func evalSteps(steps int) TrainOptions {
	return TrainOptions{Configure: func(s *Settings) error {
		s.Steps, s.Batch = steps, 4
		return nil
	}}
}

func TestSavedClassifiersPredictAsTheyWereScored(t *testing.T) {
	f := newEvalFixture(t, "list", model.Origin{})
	for _, c := range []struct {
		task, protocol, output string
		frames, stride         int
	}{
		{"linear", "", "out.safetensors", 2, 2},
		{"linear", "paper", "out", 4, 1},
		{"finetune", "", "out.safetensors", 2, 2},
	} {
		output := filepath.Join(t.TempDir(), c.output)
		e := f.evaluate(c.task, EvalOptions{Protocol: c.protocol, Output: output, TrainOptions: evalSteps(4)})
		saved := f.open(output)
		require.Equal(t, e.Classes, saved.file.Classes)
		require.Equal(t, []int{c.frames, c.stride}, []int{saved.Settings().Frames, saved.Settings().Stride})
		frozen := slices.Equal(f.model.file.Weights["encoder.blocks.0.conv.weight"].Data, saved.file.Weights["encoder.blocks.0.conv.weight"].Data)
		require.Equal(t, c.task == "linear", frozen)

		split, err := f.data(DataOptions{}).set.Evaluation()
		require.NoError(t, err)
		confusion := [][]int{{0, 0, 0}, {0, 0, 0}, {0, 0, 0}}
		_, err = saved.embed(t.Context(), "", split.Test, saved.windows(nil), func(it dataset.Item, v encoder.Video) error {
			p, err := saved.classify(v)
			confusion[it.Label][slices.Index(p, slices.Max(p))]++
			return err
		})
		require.NoError(t, err)
		require.Equal(t, e.Confusion, confusion)
	}
}

func TestEvaluationReplacesOnlyItsOwnOutput(t *testing.T) {
	f := newEvalFixture(t, "list", model.Origin{})
	own, unfinished := filepath.Join(t.TempDir(), "own.safetensors"), t.TempDir()
	for range 2 {
		f.evaluate("linear", EvalOptions{Output: own})
	}
	notes := filepath.Join(t.TempDir(), "notes.safetensors")
	require.NoError(t, os.WriteFile(notes, []byte("mine"), 0o600))
	for output, task := range map[string]string{f.path: "linear", filepath.Dir(f.path): "finetune", notes: "linear", own: "finetune"} {
		_, err := f.try(task, EvalOptions{Output: output})
		require.ErrorContains(t, err, "would be replaced")
	}
	f.interrupt(EvalOptions{Output: unfinished, TrainOptions: evalSteps(4)})
	_, err := f.try("linear", EvalOptions{Output: unfinished})
	require.ErrorContains(t, err, "belongs to a finetune run")
}

// interrupt stops a fine-tuning after its second step.
func (f *evalFixture) interrupt(o EvalOptions) {
	ctx, cancel := context.WithCancel(f.Context())
	defer cancel()
	m := f.open(f.path)
	m.options.Progress = func(p Progress) {
		if p.Metrics != nil && p.Done == 2 {
			cancel()
		}
	}
	_, err := m.Evaluate(ctx, "finetune", f.data(DataOptions{}), o)
	require.ErrorIs(f, err, context.Canceled)
}

func TestFinetuningResumesOnlyTheSameJob(t *testing.T) {
	f := newEvalFixture(t, "list", model.Origin{})
	var steps []int
	f.model.options.Progress = func(p Progress) {
		if p.Metrics != nil {
			steps = append(steps, p.Done)
		}
	}
	to := func(name string) EvalOptions {
		return EvalOptions{Output: filepath.Join(t.TempDir(), name), TrainOptions: evalSteps(4)}
	}
	unbroken, file, folder := to("unbroken"), to("file.safetensors"), to("folder")
	f.evaluate("finetune", unbroken)
	for _, o := range []EvalOptions{file, folder} {
		f.interrupt(o)
		steps = nil
		f.evaluate("finetune", o)
		require.Equal(t, []int{3, 4}, steps)
		require.Equal(t, f.open(unbroken.Output).file.Weights, f.open(o.Output).file.Weights)
	}
	left, err := os.ReadDir(filepath.Join(os.Getenv("CATE_CACHE"), "training"))
	require.NoError(t, err)
	require.Empty(t, left)

	f.interrupt(EvalOptions{TrainOptions: evalSteps(4)})
	f.edit("train.csv", ",left", ",right")
	steps = nil
	f.evaluate("finetune", EvalOptions{TrainOptions: evalSteps(4)})
	require.Equal(t, []int{1, 2, 3, 4}, steps)
	_, err = f.try("finetune", folder)
	require.ErrorContains(t, err, "another length, size or label")
}

func TestOfficialSplitsAreAveragedUnlessTheModelHasSeenThem(t *testing.T) {
	f := newEvalFixture(t, "hmdb51", model.Origin{Layout: "kinetics", Split: 1})
	embedded := 0
	f.model.options.Progress = func(p Progress) {
		if p.Stage == "embedding" && p.Done > 0 {
			embedded++
		}
	}
	e := f.evaluate("linear", EvalOptions{})
	require.Equal(t, datasettest.Classes*(datasettest.PerClass+1), embedded)
	require.Len(t, e.Parts, 3)
	require.InDelta(t, (*e.Parts[0].Top1+*e.Parts[1].Top1+*e.Parts[2].Top1)/3, *e.Top1, 1e-9)
	require.Empty(t, e.Notes)
	second, err := f.model.Evaluate(t.Context(), "linear", f.data(DataOptions{Split: 2}), EvalOptions{})
	require.NoError(t, err)
	require.Equal(t, second.Confusion, e.Parts[1].Confusion)
	require.Equal(t, "split 1", f.evaluate("retrieval", EvalOptions{}).Name)

	tuned := t.TempDir()
	require.Len(t, f.evaluate("finetune", EvalOptions{Output: tuned, TrainOptions: evalSteps(1)}).Parts, 3)
	f.model = f.open(filepath.Join(tuned, "split-2"))
	e = f.evaluate("linear", EvalOptions{})
	require.Equal(t, "split 2", e.Name)
	require.Contains(t, e.Notes[0], "scoring split 2 alone")
	e, err = f.model.Evaluate(t.Context(), "linear", f.data(DataOptions{Split: 3}), EvalOptions{})
	require.NoError(t, err)
	require.Contains(t, e.Notes[1], "has seen videos that split 3 scores")
}

func TestLocationIsTheGeometricMeanOfXAndY(t *testing.T) {
	e := newEvalFixture(t, "dsprites", model.Origin{Layout: "dsprites", All: true}).evaluate("linear", EvalOptions{})
	require.Equal(t, []string{"location", "x", "y"}, []string{e.Name, e.Parts[0].Name, e.Parts[1].Name})
	require.NotEqual(t, *e.Parts[0].Top1, *e.Parts[1].Top1)
	require.InDelta(t, math.Sqrt(*e.Parts[0].Top1**e.Parts[1].Top1), *e.Top1, 1e-9)
	require.NotNil(t, e.Top5)
	require.Contains(t, e.Notes[0], "--all")
}

func TestEvaluationCountsWhatItLeavesOut(t *testing.T) {
	f := newEvalFixture(t, "list", model.Origin{})
	f.edit("train.csv", ",left", ",")
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, "videos/1.mp4"), nil, 0o600)) // a test video, bad from the start
	data := f.data(DataOptions{})
	for _, vanishes := range []string{"videos/6.mp4", "videos/2.mp4"} { // one of each side
		require.NoError(t, os.Remove(filepath.Join(f.dir, vanishes)))
	}
	for _, task := range []string{"linear", "retrieval", "finetune"} {
		e, err := f.model.Evaluate(t.Context(), task, data, EvalOptions{TrainOptions: evalSteps(6)})
		require.NoError(t, err)
		require.Equal(t, []int{10, 1, 2, 1, 3}, []int{e.Train, e.Test, e.Unscored, e.Unlabelled, e.Skipped}, task)
	}
}

func TestFewShotDrawsAreSeeded(t *testing.T) {
	f := newEvalFixture(t, "list", model.Origin{})
	drawn := func(seed uint64) []trial {
		trials, err := (&evaluator{Model: f.model, EvalOptions: EvalOptions{Shots: 2, Seed: seed}, task: "few-shot", data: f.data(DataOptions{})}).trials(t.Context())
		require.NoError(t, err)
		return trials
	}
	require.Equal(t, drawn(1)[0].Train, drawn(1)[0].Train)
	require.NotEqual(t, drawn(1)[0].Train, drawn(1)[1].Train)
	require.NotEqual(t, drawn(1)[0].Train, drawn(2)[0].Train)

	e := f.evaluate("few-shot", EvalOptions{Shots: 2, Draws: 3})
	require.Len(t, e.Parts, 3)
	require.Equal(t, 2*datasettest.Classes, e.Train)
	require.NotNil(t, e.Spread)
	require.Contains(t, f.evaluate("few-shot", EvalOptions{Draws: 1}).Notes[0], "fewer than 5 training videos")
}

func TestTimeShiftNeedsNoLabels(t *testing.T) {
	f := newEvalFixture(t, "list", model.Origin{})
	f.dir = filepath.Join(f.dir, "videos")
	_, err := f.try("linear", EvalOptions{})
	require.ErrorContains(t, err, "it has no labels")
	e := f.evaluate("time-shift", EvalOptions{})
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
	_, err = f.try("time-shift", EvalOptions{})
	require.ErrorContains(t, err, "no time shift to tell")
}

func TestStoredEvaluationsHaveAVersion(t *testing.T) {
	all, err := ReadEvaluations("testdata/evaluated")
	require.NoError(t, err)
	require.Equal(t, []Evaluation{{
		Task: "linear", Data: "/videos", Split: "val", Top1: new(75.0), Train: 16, Test: 4,
		Classes: []string{"run", "walk"}, AveragePrecision: []float64{100, 50}, Confusion: [][]int{{2, 0}, {1, 1}},
	}}, all)

	run := t.TempDir()
	none, err := ReadEvaluations(run)
	require.NoError(t, err)
	require.Empty(t, none)
	require.NoError(t, all[0].Save(run))
	again, err := ReadEvaluations(run)
	require.NoError(t, err)
	require.Equal(t, all, again)
	require.NoError(t, os.WriteFile(filepath.Join(run, evaluationsDir, "later.json"), []byte(`{"version": 2, "top1": []}`), 0o600))
	_, err = ReadEvaluations(run)
	require.ErrorIs(t, err, disk.ErrNewer)
}
