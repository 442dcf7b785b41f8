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
)

func openRows(t *testing.T, rows []string) *Set {
	t.Helper()
	return mustOpen(t, listWith(t, "path,label,group\n"+strings.Join(rows, "\n")), Options{})
}

// A change here would put videos that existing models have seen among those they are scored on.
func TestHoldoutNeverChanges(t *testing.T) {
	var rows []string
	for i := range 20 {
		rows = append(rows, fmt.Sprintf("%d.mp4,%d", i, i%2))
	}
	s := openRows(t, rows)
	require.Equal(t, []string{"6.mp4", "10.mp4", "13.mp4", "15.mp4"}, inSplit(s, Val))
	require.Contains(t, s.SplitNotes()[0], "holding out 4 of 20 labelled videos (20%)")

	dir := t.TempDir()
	list := filepath.Join(dir, "absolute.csv")
	require.NoError(t, os.WriteFile(list, []byte(dir+"/"+strings.Join(rows, "\n"+dir+"/")), 0o666))
	require.Equal(t, Fingerprint(s.Pretraining(false)), Fingerprint(mustOpen(t, list, Options{}).Pretraining(false)))
}

func TestHoldoutIsStratifiedAndStable(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		var rows []string
		sizes := []int{1, 2, 3 + random.IntN(10), 3 + random.IntN(100)}
		for class, size := range sizes {
			for range size {
				rows = append(rows, fmt.Sprintf("%d.mp4,%d", random.Int(), class))
			}
		}
		s := openRows(t, append(rows, "unlabelled.mp4"))
		e, err := s.Evaluation()
		require.NoError(t, err)
		held := make([]int, len(sizes))
		for _, it := range e.Test {
			held[it.Label]++
		}
		require.Equal(t, []int{0, 1, (sizes[2] + 2) / 5, (sizes[3] + 2) / 5}, held)
		require.Equal(t, 1, e.Unlabelled)
		require.Equal(t, append(names(e.Train), "unlabelled.mp4"), names(s.Pretraining(false)))
		require.Len(t, s.Pretraining(true), len(rows)+1)

		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		require.ElementsMatch(t, names(e.Test), inSplit(openRows(t, rows), Val))
		grown := inSplit(openRows(t, append(rows, "new.mp4,3")), Val)
		fresh := slices.DeleteFunc(grown, func(name string) bool { return slices.Contains(names(e.Test), name) })
		require.LessOrEqual(t, len(fresh), 1)
	}
}

func TestHoldoutKeepsGroupsWhole(t *testing.T) {
	var rows []string
	for person := range 10 {
		for _, class := range []string{"sit", "stand", ""} {
			rows = append(rows, fmt.Sprintf("%d%s.mp4,%s,p%d", person, class, class, person))
		}
	}
	s := openRows(t, rows)
	sides := map[string]Split{}
	for _, it := range s.Items {
		if side, ok := sides[it.Group]; ok {
			require.Equal(t, side, it.Split)
		}
		sides[it.Group] = it.Split
	}
	require.Len(t, inSplit(s, Val), 6)

	_, err := openRows(t, []string{"a.mp4,x,g", "b.mp4,x,g"}).Evaluation()
	require.ErrorContains(t, err, "no class has a second video, group or recording to hold out; label one more")
}

func TestUnlabelledTestSplitIsNeitherScoredNorTrainedOn(t *testing.T) {
	s := mustOpen(t, folderWith(t, "train.csv=a.mp4,x\nb.mp4,x", "test.csv=c.mp4"), Options{})
	e, err := s.Evaluation()
	require.NoError(t, err)
	require.Equal(t, Val, e.Split)
	require.Equal(t, e.Train, s.Pretraining(false))
	require.Len(t, e.Train, 1)
}

func TestVideoInBothSplits(t *testing.T) {
	s := mustOpen(t, folderWith(t, "train.csv=v/a.mp4,x\nv/b.mp4,x", `test.csv=.\v\a.mp4,x`), Options{})
	e, err := s.Evaluation()
	require.NoError(t, err)
	require.Equal(t, []string{"v/b.mp4"}, names(e.Train))
	require.Equal(t, e.Train, s.Pretraining(false))
	require.Len(t, e.Test, 1)
	leak := Problem{Path: s.Items[0].Path, Reason: `in both train and test (as .\v\a.mp4), so not trained on`}
	require.Equal(t, []Problem{leak}, s.Problems)
}
