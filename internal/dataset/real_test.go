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
		{folder: "ucf101", layout: "ucf101", classes: 101, train: 9537, tested: 3783},
		{folder: "ucf101", layout: "ucf101", split: 2, classes: 101, train: 9586, tested: 3734},
		{folder: "ucf101", layout: "ucf101", split: 3, classes: 101, train: 9624, tested: 3696},
		{folder: "hmdb51", layout: "hmdb51", split: 1, classes: 51, train: 3570, tested: 1530},
		{folder: "hmdb51", layout: "hmdb51", split: 2, classes: 51, train: 3570, tested: 1530},
		{folder: "hmdb51", layout: "hmdb51", split: 3, classes: 51, train: 3570, tested: 1530},
		{folder: "ssv1", layout: "ssv1", classes: 174, train: 1000, val: 11522, tested: 100},
		{folder: "ssv2", layout: "ssv2", classes: 174, val: 500, tested: 500},
		{folder: "kinetics400", layout: "kinetics", classes: 41, val: 2000},
	} {
		s := mustOpen(t, realLists(t, c.folder), Options{Split: c.split})
		require.Equal(t, c.layout, s.Layout)
		require.Empty(t, s.Problems)
		require.Equal(t, []int{c.classes, c.train, c.val, c.tested},
			[]int{len(s.Classes), len(inSplit(s, Train)), len(inSplit(s, Val)), len(inSplit(s, Test))}, c)
	}
	classes := func(folder string) []string { return mustOpen(t, realLists(t, folder), Options{}).Classes }
	require.Equal(t, []string{"Hammering", "HammerThrow"}, classes("ucf101")[34:36])
	require.Equal(t, "Holding something", classes("ssv1")[0])
	require.Equal(t, "Bending something until it breaks", classes("ssv2")[3])
}

func TestRealSomethingElse(t *testing.T) {
	lists := realLists(t, "something-else")
	dir := folderWith(t, "finetune_5shot_validation.json=[]", "finetune_10shot_validation.json=[]")
	for _, name := range []string{
		"finetune_labels.json", "finetune_5shot_training.json", "finetune_10shot_train.json",
	} {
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
