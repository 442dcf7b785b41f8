package dataset

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// realLists is the path of a public set's annotation files, which are not ours to distribute.
func realLists(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join("../../../shared/data/lists", name)
	if !exists(path) {
		t.Skipf("%s is absent", path)
	}
	return path
}

func TestRealLists(t *testing.T) {
	for _, c := range []struct {
		folder, layout              string
		split                       int
		classes, train, val, tested int
	}{
		{"ucf101", "ucf101", 0, 101, 9537, 0, 3783},
		{"ucf101", "ucf101", 2, 101, 9586, 0, 3734},
		{"ucf101", "ucf101", 3, 101, 9624, 0, 3696},
		{"hmdb51", "hmdb51", 1, 51, 3570, 0, 1530},
		{"hmdb51", "hmdb51", 2, 51, 3570, 0, 1530},
		{"hmdb51", "hmdb51", 3, 51, 3570, 0, 1530},
		{"ssv1", "ssv1", 0, 174, 1000, 11522, 100},
		{"ssv2", "ssv2", 0, 174, 0, 500, 500},
		{"kinetics400", "kinetics", 0, 41, 0, 2000, 0},
	} {
		s := mustOpen(t, realLists(t, c.folder), Options{Split: c.split})
		require.Equal(t, c.layout, s.Layout)
		require.Empty(t, s.Problems)
		require.Equal(t, []int{c.classes, c.train, c.val, c.tested},
			[]int{len(s.Classes), len(inSplit(s, Train)), len(inSplit(s, Val)), len(inSplit(s, Test))}, c)
	}
	require.Equal(t, []string{"Hammering", "HammerThrow"}, mustOpen(t, realLists(t, "ucf101"), Options{}).Classes[34:36])
	require.Equal(t, "Holding something", mustOpen(t, realLists(t, "ssv1"), Options{}).Classes[0])
	require.Equal(t, "Bending something until it breaks", mustOpen(t, realLists(t, "ssv2"), Options{}).Classes[3])
}

func TestRealSomethingElse(t *testing.T) {
	lists := realLists(t, "something-else")
	dir := folderWith(t, "finetune_5shot_validation.json=[]", "finetune_10shot_validation.json=[]")
	for _, name := range []string{"finetune_labels.json", "finetune_5shot_training.json", "finetune_10shot_train.json"} {
		copyFile(t, filepath.Join(lists, name), filepath.Join(dir, name))
	}
	copyFile(t, filepath.Join(lists, "base_validation_set.json"), filepath.Join(dir, "base_training_set.json"))
	for shots, want := range map[int]int{5: 430, 10: 860} {
		s := mustOpen(t, dir, Options{Shots: shots})
		require.Len(t, s.Items, want+len(inSplit(s, Base)))
		require.Len(t, s.Classes, 86)
		require.Equal(t, "Twisting something", s.Classes[20])
		require.Equal(t, inSplit(s, Base), names(s.Pretraining(false)))
	}
}

func TestRealCLEVRScene(t *testing.T) {
	var all struct{ Scenes []clevrScene }
	require.NoError(t, readJSON(realLists(t, "clevr/CLEVR_scenes.json"), &all))
	require.Equal(t, "2", all.Scenes[0].count())
	require.Equal(t, "10", all.Scenes[0].distance())
}
