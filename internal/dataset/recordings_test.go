package dataset

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/engine/enginetest"
	"cate/internal/video/videotest"
	"cate/internal/work"
)

// footage is a folder of cuts whose names say nothing, and the recording that each came from.
type footage struct {
	*testing.T
	dir    string
	source map[string]int // by name
}

func newFootage(t *testing.T) *footage { return &footage{t, t.TempDir(), map[string]int{}} }

func (f *footage) cut(folder string, r videotest.Recording, first, frames int) string {
	name := fmt.Sprintf("%s/%xq.mp4", folder, lot(fmt.Sprint(len(f.source))))
	r.Cut(f, filepath.Join(f.dir, name), first, frames)
	f.source[name] = r.Take
	return name
}

// requireApart checks that no recording is on both sides.
func (f *footage) requireApart(train, test []Item) {
	f.Helper()
	require.NotEmpty(f, test)
	for _, held := range test {
		for _, it := range train {
			require.NotEqual(f, f.source[it.Name], f.source[held.Name])
		}
	}
}

func (f *footage) evaluation() (*Set, Evaluation) {
	s := scanned(f, f.dir)
	e, err := s.Evaluation()
	require.NoError(f, err)
	return s, e
}

func TestClipsOfOneSceneStayOnOneSide(t *testing.T) {
	f := newFootage(t)
	for scene := range 15 {
		for clip := range 4 {
			f.cut(fmt.Sprint("class", scene%3), videotest.Recording{Scene: scene, Take: scene}, 100*clip, 10)
		}
	}
	s, e := f.evaluation()
	f.requireApart(e.Train, e.Test)
	require.Len(t, e.Test, 12)
	require.Equal(t, e.Train, s.Pretraining(false))
	f.requireApart(HoldOutFifth(e.Train, rand.New(rand.NewPCG(enginetest.Seed(t), 0))))
	require.Contains(t, s.SplitNotes()[1], "look alike are taken for one recording")
	require.Contains(t, s.SplitNotes()[1], "60 videos, in groups: 15")
	groups := map[string]int{}
	for _, file := range s.Summary().Files {
		groups[file.Group]++
	}
	require.Len(t, groups, 15)

	require.Equal(t, s.Items, scanned(t, f.dir).Items, "from the cache")
	unsplit, err := LoadUnsplit(t.Context(), f.dir, Options{}, work.Options{})
	require.NoError(t, err)
	require.Empty(t, unsplit.Summary().Files[0].Group)
}

func TestAFixedCameraGetsTheUsualHoldout(t *testing.T) {
	f := newFootage(t)
	for take := range 60 {
		f.cut(fmt.Sprint("class", take%3), videotest.Recording{Take: take}, 0, 20)
	}
	s, e := f.evaluation()
	require.Empty(t, s.absentFrom(e.Test))
	require.InDelta(t, 12, len(e.Test), 2)
	require.Empty(t, s.Doubts())
}

func TestOverlappingCutsUnderAFixedCameraStayOnOneSide(t *testing.T) {
	f := newFootage(t)
	for take := range 15 {
		for clip := range 4 {
			f.cut(fmt.Sprint("class", take%3), videotest.Recording{Take: take}, 15*clip, 30)
		}
	}
	s, e := f.evaluation()
	f.requireApart(e.Train, e.Test)
	require.Empty(t, s.absentFrom(e.Test))
	require.Contains(t, s.SplitNotes()[1], "share frames")
}

func TestWindowsOfOneLongRecordingBreakWhereTheLabelChanges(t *testing.T) {
	f := newFootage(t)
	for window := range 60 {
		bout := window / 5
		f.source[f.cut(fmt.Sprint("class", bout%3), videotest.Recording{}, 15*window, 30)] = bout
	}
	s, e := f.evaluation()
	f.requireApart(e.Train, e.Test)
	require.Empty(t, s.absentFrom(e.Test))
}

func TestLabelledWindowsStayTogetherAcrossUnlabelledOnes(t *testing.T) {
	f := newFootage(t)
	rows := []string{"path,label"}
	for window := range 96 {
		bout, label := window/8, ""
		name := f.cut("videos", videotest.Recording{}, 8*window, 40)
		if window%2 == 0 {
			label = fmt.Sprint("class", bout%3)
		}
		f.source[name], rows = bout, append(rows, name+","+label)
	}
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, "train.csv"), []byte(strings.Join(rows, "\n")), 0o666))
	_, e := f.evaluation()
	f.requireApart(e.Train, e.Test)
}

func TestClassesThatAreEachOneChainAreCutIntoStretches(t *testing.T) {
	f := newFootage(t)
	for class := range 2 {
		for window := range 20 {
			name := f.cut(fmt.Sprint("class", class), videotest.Recording{Take: class}, 15*window, 30)
			f.source[name] = class*5 + window/4
		}
	}
	s, e := f.evaluation()
	f.requireApart(e.Train, e.Test)
	require.Len(t, e.Test, 8)
	require.Len(t, s.Doubts(), 1)
	require.Contains(t, s.Doubts()[0], "can flatter a score: class0, class1")
}

func TestOneChainAmongOtherClassesIsNotScored(t *testing.T) {
	f := newFootage(t)
	for clip := range 16 {
		f.cut("chain", videotest.Recording{}, 15*clip, 30)
		f.cut(fmt.Sprint("class", clip%2), videotest.Recording{Take: 1 + clip}, 0, 30)
	}
	s, e := f.evaluation()
	require.Equal(t, []string{"chain"}, s.absentFrom(e.Test))
	require.Contains(t, s.Doubts()[len(s.Doubts())-1], "not scored: chain")
}

func TestARareClassNeitherBreaksUpItsRecordingNorBarsIt(t *testing.T) {
	f := newFootage(t)
	for take := range 60 {
		day, class := take/12, fmt.Sprint("class", take%2)
		if take%12 < 2 {
			class = fmt.Sprint("rare", day)
		}
		name := fmt.Sprintf("%s/day%d_%d.mp4", class, day, take)
		videotest.Recording{Take: take}.Cut(t, filepath.Join(f.dir, name), 0, 4)
		f.source[name] = day
	}
	s, e := f.evaluation()
	common := slices.DeleteFunc(e.Train, func(it Item) bool { return strings.HasPrefix(s.ClassOf(it), "rare") })
	f.requireApart(common, e.Test)
	require.Len(t, e.Test, 10)
}

func TestAClassThatIsOneSceneIsNamed(t *testing.T) {
	f := newFootage(t)
	for take := range 20 {
		f.cut(fmt.Sprint("class", take%2), videotest.Recording{Scene: take % 2 * 8, Take: take}, 0, 10)
	}
	s, e := f.evaluation()
	require.Empty(t, s.absentFrom(e.Test))
	require.Len(t, s.Doubts(), 1)
	require.Contains(t, s.Doubts()[0], "one scene to itself: class0, class1")
}

func TestGivenSplitsStayButSayThatTheyShareRecordings(t *testing.T) {
	f := newFootage(t)
	for scene := range 12 {
		side := []string{"train", "test"}[scene/9]
		f.cut(fmt.Sprint(side, "/class", scene%3), videotest.Recording{Scene: scene, Take: scene}, 0, 10)
	}
	s, _ := f.evaluation()
	require.Empty(t, s.SplitNotes())

	sibling := f.cut("test/class1", videotest.Recording{Scene: 4, Take: 4}, 100, 10)
	s, e := f.evaluation()
	require.Equal(t, []int{9, 4}, []int{len(e.Train), len(e.Test)})
	require.Len(t, s.SplitNotes(), 1)
	require.Contains(t, s.SplitNotes()[0], "1 of the 4 test videos, such as "+sibling+", seem to share a recording")
}

func TestTheUsersGroupsAreTakenAtTheirWord(t *testing.T) {
	f := newFootage(t)
	rows := []string{"path,label,group"}
	for take := range 20 {
		name := f.cut("videos", videotest.Recording{Scene: take / 2, Take: take}, 0, 10)
		rows = append(rows, fmt.Sprintf("%s,%d,g%d", name, take/10, take))
	}
	list := filepath.Join(f.dir, "list.csv")
	require.NoError(t, os.WriteFile(list, []byte(strings.Join(rows, "\n")), 0o666))
	s := scanned(t, list)
	require.Equal(t, inSplit(mustOpen(t, list, Options{}), Val), inSplit(s, Val))
	require.False(t, slices.ContainsFunc(s.Items, Item.Regrouped))
}

func TestAClassWithNoUsableVideoIsLeftOut(t *testing.T) {
	f := newFootage(t)
	for take := range 4 {
		f.cut([]string{"a", "c"}[take%2], videotest.Recording{Scene: take, Take: take}, 0, 5)
	}
	require.NoError(t, os.Truncate(filepath.Join(f.dir, f.cut("b", videotest.Recording{}, 0, 5)), 0))
	s, _ := f.evaluation()
	require.Equal(t, []string{"a", "c"}, s.Classes)
	require.Equal(t, []string{"a class with no usable video is left out: b"}, s.Notes)
	for _, it := range s.Items {
		require.Equal(t, filepath.Dir(it.Name), s.ClassOf(it))
	}
}

func TestOneVideoUnderTwoLabelsIsReported(t *testing.T) {
	f := newFootage(t)
	first := f.cut("a", videotest.Recording{}, 0, 5)
	copyFile(t, filepath.Join(f.dir, first), filepath.Join(f.dir, "b/copy.mp4"))
	copyFile(t, filepath.Join(f.dir, first), filepath.Join(f.dir, "unlabelled.mp4"))
	reason := fmt.Sprintf(`labelled "b", but it is the same video as %s, which is labelled "a"`, first)
	require.Equal(t, []Problem{{Path: filepath.Join(f.dir, "b/copy.mp4"), Reason: reason}}, scanned(t, f.dir).Problems)
}
