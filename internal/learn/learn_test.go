package learn

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/dataset/datasettest"
	"cate/internal/disk"
	"cate/internal/encoder"
	"cate/internal/evaluate"
	"cate/internal/measure"
	"cate/internal/model"
	"cate/internal/rundir"
	"cate/internal/video"
	"cate/internal/video/videotest"
	"cate/internal/work"
)

func TestMain(m *testing.M) { datasettest.Main(m) }

var cpu = work.Options{Device: "cpu"}

// tiny gives the options of a model that trains in a moment.
func tiny(changes string) Options {
	o := Options{Preset: "small"}
	o.Train.Configure = func(s *config.Settings) error {
		s.Frames, s.Stride, s.Size, s.Width = 2, 1, 16, 2
		s.Hidden, s.Heads, s.Layers, s.Out = 16, 2, 1, 8
		s.Batch, s.Steps = 4, 3
		return s.Apply("test", []byte("{"+changes+"}"))
	}
	return o
}

// longEnough are the settings of the shortest run that has steps for fine-tuning.
const longEnough = "batch: 32, views: 4, steps: 15"

// noise is a folder of videos with nothing to learn from, and lists that label them.
type noise struct {
	t   *testing.T
	dir string
	n   int
}

func newNoise(t *testing.T, n int, seed byte) noise {
	d, random := noise{t, t.TempDir(), n}, rand.NewChaCha8([32]byte{seed})
	for i := range n {
		d.write(i, func(_ int, rgb []byte) { _, _ = random.Read(rgb) })
	}
	return d
}

func (d noise) write(i int, paint func(frame int, rgb []byte)) {
	format := video.WriteOptions{Width: 16, Height: 16, FPS: 10}
	videotest.Write(d.t, filepath.Join(d.dir, fmt.Sprint(i, ".mp4")), format, 3, paint)
}

// list labels the first videos with the classes in turn. So many of those are the test split.
func (d noise) list(labelled, classes, test int) *dataset.Set {
	text := "path,label,split\n"
	for i := range d.n {
		label, split := "", "train"
		if i < labelled {
			label = string(rune('a' + i%classes))
		}
		if i < test {
			split = "test"
		}
		text += fmt.Sprintf("%d.mp4,%s,%s\n", i, label, split)
	}
	path := filepath.Join(d.dir, "list.csv")
	require.NoError(d.t, os.WriteFile(path, []byte(text), 0o666))
	set, err := dataset.Load(d.t.Context(), path, dataset.LoadOptions{}, cpu)
	require.NoError(d.t, err)
	return set
}

func run(t *testing.T, set *dataset.Set, dir string, o Options) *Result {
	t.Helper()
	r, err := Run(t.Context(), set, dir, o, cpu)
	require.NoError(t, err)
	return r
}

// files gives the contents of all that a folder holds.
func files(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var text []byte
			text, err = os.ReadFile(filepath.Join(dir, name))
			all[name] = string(text)
		}
		return err
	}))
	return all
}

// stopAt runs until the nth time that a stage has made so much progress.
func stopAt(t *testing.T, set *dataset.Set, dir string, o Options, stage string, done, nth int) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	w := cpu
	w.Progress = func(p work.Progress) {
		if p.Stage == stage && p.Done == done {
			nth--
		}
		if nth == 0 {
			stop()
		}
	}
	_, err := Run(ctx, set, dir, o, w)
	require.ErrorIs(t, err, context.Canceled, stage)
}

func TestThreeLabelsAClassMakeAClassifier(t *testing.T) {
	set, dir := newNoise(t, 20, 0).list(10, 2, 4), t.TempDir()
	r := run(t, set, dir, tiny(""))
	require.Equal(t, []any{Pretrained, 6, 4, 50.0, 3}, []any{r.Kept, r.Train, r.Test, *r.Commonest, r.PretrainSteps})
	require.Contains(t, r.Reason, "6 labelled training videos are too few")
	f, err := model.Load(dir)
	require.NoError(t, err)
	require.Equal(t, []string{"a", "b"}, f.Classes)
	for _, it := range set.Items {
		require.Equal(t, it.Split == dataset.Train, f.Seen.Has(it), it.Name)
	}
	before := files(t, dir)
	require.Contains(t, before[reportFile], r.Verdict())
	again := run(t, set, dir, Options{})
	require.Equal(t, []any{r.Top1, r.Reason, r.Model}, []any{again.Top1, again.Reason, again.Model})
	require.Equal(t, before, files(t, dir))
}

func TestFinetuningIsJudgedWithinTheTrainingSplitAndResumes(t *testing.T) {
	set, dir, o := newNoise(t, 130, 0).list(130, 10, 10), t.TempDir(), tiny(longEnough)
	w, embedded := cpu, 0
	w.Progress = func(p work.Progress) {
		if p.Stage == "embedding" && p.Done == 0 {
			embedded += p.Total
		}
	}
	r, err := Run(t.Context(), set, dir, o, w)
	require.NoError(t, err)
	require.Equal(t, []any{30, 20, 120, 10}, []any{r.FinetuneSteps, r.Validation.Videos, r.Train, r.Test})
	require.Equal(t, 2*120+10, embedded, "the training videos by both encoders, and the held-out ones by one")
	require.InDelta(t, *r.Validation.After-r.Validation.Before, 5*(r.Validation.Wins-r.Validation.Losses), 1e-9)

	folders, _ := filepath.Glob(filepath.Join(dir, finetuneDir+"-*"))
	tuned, err := model.Load(folders[0])
	require.NoError(t, err)
	taught := map[int]int{}
	for _, it := range set.Items {
		if tuned.Taught.Has(it) {
			require.Equal(t, dataset.Train, it.Split)
			taught[it.Label]++
		}
	}
	for class := range set.Classes {
		require.Equal(t, 10, taught[class])
	}

	stopped := t.TempDir()
	stopAt(t, set, stopped, o, "pretrain", 7, 1)
	stopAt(t, set, stopped, o, "embedding", 1, 1)
	stopAt(t, set, stopped, o, "finetune", 9, 1)
	stopAt(t, set, stopped, o, "fitting", 0, 3)
	require.NoFileExists(t, rundir.ModelPath(stopped))
	run(t, set, stopped, o)
	require.Equal(t, files(t, dir)[model.FileName], files(t, stopped)[model.FileName])
	tunedAgain, err := model.Load(filepath.Join(stopped, filepath.Base(folders[0])))
	require.NoError(t, err)
	require.Equal(t, tuned.ID(), tunedAgain.ID())
}

func TestAMicroBatchThatSuitsPretrainingSuitsFinetuning(t *testing.T) {
	o := tiny("batch: 12, views: 4, steps: 40")
	o.Train.MicroBatch = 6
	require.Equal(t, 30, run(t, newNoise(t, 130, 0).list(130, 10, 10), t.TempDir(), o).FinetuneSteps)
}

func TestFinetuningIsSkippedWhereNoWinCouldShow(t *testing.T) {
	videos, random := noise{t, t.TempDir(), 110}, rand.NewChaCha8([32]byte{})
	for i := range videos.n {
		videos.write(i, func(_ int, rgb []byte) { // dark or light, by class
			_, _ = random.Read(rgb)
			for at := range rgb {
				rgb[at] = rgb[at]/8 + byte(i%2*200)
			}
		})
	}
	r := run(t, videos.list(110, 2, 10), t.TempDir(), tiny(longEnough))
	require.Equal(t, []any{Pretrained, 0, 100.0}, []any{r.Kept, r.FinetuneSteps, *r.Top1})
	require.Contains(t, r.Reason, "20 of 20 validation videos right")
}

// scored is the result of a classifier that has right the videos marked with a 1.
func scored(t *testing.T, marks string) *evaluate.Result {
	test := encoder.Examples{Matrix: measure.NewMatrix(len(marks), 1), Labels: make([]int, len(marks))}
	for i, mark := range marks {
		test.Data[i] = float32(mark-'0') - 0.5
		test.Items = append(test.Items, dataset.Item{Path: fmt.Sprint(i), Name: fmt.Sprint(i)})
	}
	c := measure.Classifier{Weight: measure.Matrix{Rows: 2, Cols: 1, Data: []float32{1, -1}}, Bias: []float32{0, 0}}
	r := &evaluate.Result{}
	require.NoError(t, r.Score(c, test))
	return r
}

func TestEncodersAreComparedVideoByVideo(t *testing.T) {
	const before = "111111000000000"
	for after, want := range map[string]string{
		"111111111100000": Finetuned,  // four more right
		"000111111111100": Pretrained, // as many more, but by seven gained and three lost
		"110000000000000": Pretrained,
	} {
		r := &Result{Kept: Pretrained, Validation: &Validation{}}
		require.Equal(t, want == Finetuned, r.judge(scored(t, before), scored(t, after)), after)
		require.Equal(t, want, r.Kept)
	}
}

func TestOnlyAWinBeyondNoiseCounts(t *testing.T) {
	// The chances are 1/8, 1/16, 7/64, 9/256, 79/4096 and 0.24.
	for score, want := range map[[2]int]bool{
		{0, 0}: false, {3, 0}: false, {4, 0}: true, {5, 1}: false, {7, 1}: true, {10, 2}: true, {28, 22}: false,
		{0, 9}: false,
	} {
		require.Equal(t, want, beyondNoise(score[0], score[1]), score)
	}
}

func TestTheControlKeepsTheWeightsThatItStartsWith(t *testing.T) {
	set, parent, dir := newNoise(t, 12, 0).list(10, 2, 4), t.TempDir(), t.TempDir()
	run(t, set, parent, tiny(""))
	o := tiny("seed: 1")
	o.Init, o.NoPretrain = parent, true
	r := run(t, set, dir, o)
	require.Equal(t, []any{Pretrained, 0}, []any{r.Kept, r.PretrainSteps})
	o.Init = NoInit
	require.Equal(t, Untrained, run(t, set, t.TempDir(), o).Kept)
	was, err := model.Load(parent)
	require.NoError(t, err)
	is, err := model.Load(dir)
	require.NoError(t, err)
	for name, weight := range model.Part("encoder", was.Weights) {
		if !strings.Contains(name, "running_") {
			require.Equal(t, weight, is.Weights[name], name)
		}
	}
}

func TestAChangedRunIsRefusedAndLosesNothing(t *testing.T) {
	set, other := newNoise(t, 12, 0).list(10, 2, 4), newNoise(t, 12, 1).list(10, 2, 4)
	finished, stopped := t.TempDir(), t.TempDir()
	run(t, set, finished, tiny(""))
	stopAt(t, set, stopped, tiny(""), "pretrain", 1, 1)
	for _, dir := range []string{finished, stopped} {
		before := files(t, dir)
		for want, o := range map[string]Options{
			"seed (0, not 5)":           tiny("seed: 5"),
			"time (no limit, not 1m0s)": {Time: time.Minute},
			"no-pretrain":               {NoPretrain: true},
			"init":                      {Init: finished},
		} {
			_, err := Run(t.Context(), set, dir, o, cpu)
			require.ErrorContains(t, err, "started with other settings: "+want)
		}
		_, err := Run(t.Context(), other, dir, tiny(""), cpu)
		require.ErrorContains(t, err, "8 of the 8 training videos")
		require.Equal(t, before, files(t, dir))
	}
}

func TestNewLabelsKeepThePretrainingAndTheEarlierClassifier(t *testing.T) {
	videos, dir := newNoise(t, 30, 0), t.TempDir()
	run(t, videos.list(10, 2, 4), dir, tiny(""))
	before := files(t, dir)
	r := run(t, videos.list(20, 3, 4), dir, tiny(""))
	require.Equal(t, []any{16, 3}, []any{r.Train, len(r.Classes)})
	after := files(t, dir)
	for _, name := range []string{model.FileName, reportFile, resultFile} {
		require.Equal(t, before[name], after["earlier/1/"+name], name)
	}
	require.Equal(t, before["pretrain/metrics.jsonl"], after["pretrain/metrics.jsonl"])

	stopped := t.TempDir()
	stopAt(t, videos.list(10, 2, 4), stopped, tiny(""), "pretrain", 1, 1)
	require.Equal(t, 16, run(t, videos.list(20, 3, 4), stopped, tiny("")).Train)
}

func TestAnEncoderThatHasSeenWhatIsNowHeldOutIsPretrainedAgain(t *testing.T) {
	videos, dir, stopped, fresh := newNoise(t, 30, 0), t.TempDir(), t.TempDir(), t.TempDir()
	few := videos.list(10, 2, 4)
	run(t, few, dir, tiny("seed: 2"))
	run(t, few, stopped, tiny("seed: 2"))
	before, more := files(t, dir), videos.list(20, 3, 12)
	run(t, more, fresh, tiny("seed: 2"))

	require.Equal(t, 12, run(t, more, dir, Options{}).Test)
	stopAt(t, more, stopped, Options{}, "pretrain", 1, 1)
	run(t, more, stopped, Options{})
	after := files(t, dir)
	for _, name := range []string{model.FileName, reportFile, resultFile, "pretrain/" + model.FileName} {
		require.Equal(t, before[name], after["earlier/1/"+name], name)
	}
	for _, again := range []string{dir, stopped} {
		require.Equal(t, files(t, fresh)[model.FileName], files(t, again)[model.FileName])
	}
}

func TestAnInitThatHasSeenWhatIsNowHeldOutIsRefused(t *testing.T) {
	videos, dir, o := newNoise(t, 30, 0), t.TempDir(), tiny("")
	o.Init = t.TempDir()
	run(t, videos.list(10, 2, 4), o.Init, tiny(""))
	run(t, videos.list(10, 2, 4), dir, o)
	before, more := files(t, dir), videos.list(20, 3, 12)
	_, err := Run(t.Context(), more, dir, o, cpu)
	require.ErrorIs(t, err, evaluate.ErrSeen)
	require.ErrorContains(t, err, "--init")
	_, err = Run(t.Context(), more, dir, Options{}, cpu)
	require.ErrorContains(t, err, "give the --init")
	require.Equal(t, before, files(t, dir))
}

func TestAClassThatIsOnlyHeldOutIsNamed(t *testing.T) {
	videos := newNoise(t, 8, 0)
	require.Contains(t, run(t, videos.list(5, 3, 3), t.TempDir(), tiny("")).Notes,
		"a class with no training video is not learnt, and never predicted: c")
}

func TestASetWithNothingToClassifyIsRefusedAtOnce(t *testing.T) {
	videos, dir := newNoise(t, 8, 0), filepath.Join(t.TempDir(), "run")
	for want, labelled := range map[string]int{"has no labels": 0, `only "a"`: 8} {
		_, err := Run(t.Context(), videos.list(labelled, 1, 0), dir, tiny(""), cpu)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "`cate pretrain`")
		require.NoDirExists(t, dir)
	}
}

func TestAFolderThatIsInUseOrHasTheUsersFilesIsRefused(t *testing.T) {
	set := newNoise(t, 10, 0).list(10, 2, 4)
	for _, name := range []string{model.FileName, reportFile, resultFile, "pretrain/notes.txt"} {
		dir := t.TempDir()
		require.NoError(t, disk.WriteBytes(filepath.Join(dir, name), []byte("mine")))
		_, err := Run(t.Context(), set, dir, tiny(""), cpu)
		require.ErrorContains(t, err, strings.TrimSuffix(name, "/notes.txt"))
		require.Equal(t, map[string]string{name: "mine", ".lock": ""}, files(t, dir))
	}
	held, err := rundir.Open(t.TempDir(), true)
	require.NoError(t, err)
	defer held.Close()
	_, err = Run(t.Context(), set, held.Dir, tiny(""), cpu)
	require.ErrorContains(t, err, "in use")
}

func TestABudgetIsTurnedIntoStepsOnce(t *testing.T) {
	set, dir, o := newNoise(t, 12, 0).list(10, 2, 4), t.TempDir(), tiny("")
	o.Time, o.Started = time.Minute, time.Now().Add(-time.Hour)
	_, err := Run(t.Context(), set, dir, o, cpu)
	require.ErrorIs(t, err, work.ErrUsage)
	require.ErrorContains(t, err, "too short")
	require.Equal(t, map[string]string{".lock": ""}, files(t, dir))

	o.Time, o.Started = 2*time.Minute, time.Time{}
	stopAt(t, set, dir, o, "pretrain", 1, 1)
	require.NoDirExists(t, filepath.Join(dir, rehearsalDir))
	planned := files(t, dir)[rundir.PlanFile]
	o.Started = time.Now().Add(-time.Hour) // which would be refused, were the plan made again
	require.Equal(t, 3, run(t, set, dir, o).PretrainSteps, "steps that are given are the most")
	require.Equal(t, planned, files(t, dir)[rundir.PlanFile])
}
