package dataset

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset/datasettest"
	"cate/internal/video"
)

func TestEveryLayoutIsReadAndKeptApart(t *testing.T) {
	otherVariants := map[string]int{"ucf101": 2, "hmdb51": 2, "clevr": 1, "dsprites": 1, "something-else": 1}
	for _, layout := range datasettest.Layouts() {
		t.Run(layout, func(t *testing.T) {
			variants, err := mustOpen(t, datasettest.Write(t, layout), Options{}).Variants()
			require.NoError(t, err)
			require.Len(t, variants, 1+otherVariants[layout])
			for _, s := range variants {
				mustScan(t, s)
				require.Equal(t, layout, s.Layout)
				require.Empty(t, s.Problems)
				e, err := s.Evaluation()
				require.NoError(t, err)
				require.Zero(t, e.Unlabelled)
				pretraining := names(s.Pretraining(false))
				for _, it := range e.Test {
					require.NotContains(t, pretraining, it.Name)
				}
				if layout != "dsprites" {
					require.Len(t, pretraining, 12)
					require.Len(t, e.Train, datasettest.Classes*max(4, s.options.Shots))
					require.Len(t, e.Test, 3)
				}
			}
		})
	}
}

func TestSomethingV2Classes(t *testing.T) {
	s := mustOpen(t, datasettest.Write(t, "ssv2"), Options{})
	classes := []string{"Pushing something right", "Pushing something left", "Dropping something, then waiting"}
	require.Equal(t, classes, s.Classes)
	require.Contains(t, labelled(s), "99.webm:Pushing something left")
	require.Equal(t, Val, s.scored)
}

func TestShotsChooseSomethingElseBesideV2(t *testing.T) {
	dir := datasettest.Write(t, "something-else")
	require.NoError(t, os.Symlink(filepath.Join(datasettest.Write(t, "ssv2"), "labels"), filepath.Join(dir, "labels")))
	require.Equal(t, "ssv2", mustOpen(t, dir, Options{}).Layout)
	require.Equal(t, "something-else", mustOpen(t, dir, Options{Shots: 10}).Layout)
	_, err := Open(dir, Options{Shots: 3})
	require.ErrorContains(t, err, "has 5 and 10")
}

func TestVideosAreFoundInARenamedFolder(t *testing.T) {
	dir := datasettest.Write(t, "ucf101")
	require.NoError(t, os.Mkdir(filepath.Join(dir, "UCF101"), 0o777))
	require.NoError(t, os.Rename(filepath.Join(dir, "UCF-101"), filepath.Join(dir, "UCF101", "videos")))
	require.FileExists(t, mustOpen(t, dir, Options{}).Items[0].Path)
	_, err := Open(dir, Options{Split: 4})
	require.ErrorContains(t, err, "has splits 1 to 3")
}

func TestCLEVRLabels(t *testing.T) {
	dir := datasettest.Write(t, "clevr")
	for target, classes := range map[string]int{"count": 8, "distance": 6} {
		s := mustOpen(t, dir, Options{Target: target})
		require.Len(t, s.Classes, classes)
		for i, it := range s.Items[12:] {
			require.Equal(t, i, it.Label)
		}
	}
	_, err := Open(dir, Options{Target: "colour"})
	require.ErrorContains(t, err, "has count and distance")
}

func TestDSpritesPicturesMatchTheirLabels(t *testing.T) {
	dir := datasettest.Write(t, "dsprites")
	xs, ys := mustOpen(t, dir, Options{Target: "x"}), mustOpen(t, dir, Options{Target: "y"})
	require.Equal(t, inSplit(xs, Val), inSplit(ys, Val))
	require.InDelta(t, datasettest.Sprites/5, len(inSplit(xs, Val)), 10)
	for i, it := range xs.Items {
		r, err := it.Open()
		require.NoError(t, err)
		rgb := make([]byte, 64*64*3)
		require.NoError(t, r.Read([]video.Cut{{Box: video.Box{W: 1, H: 1}, Width: 64, Height: 64, RGB: rgb}}))
		corner := slices.Index(rgb, 255) / 3
		require.Equal(t, []int{corner % 64 / 4, corner / 64 / 4}, []int{it.Label, ys.Items[i].Label})
		require.Len(t, slices.DeleteFunc(rgb, func(b byte) bool { return b == 0 }), 4*4*3)
	}
}
