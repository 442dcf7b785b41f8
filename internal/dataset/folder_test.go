package dataset

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFolders(t *testing.T) {
	for name, c := range map[string]struct{ files, want string }{
		"flat": {"b.mp4 A.MP4 notes.txt b.jpg", "A.MP4: b.mp4:"},
		"classes": {
			"run/b.mp4 jump/day1/a.avi loose.mp4 unlabelled/c.mp4",
			"jump/day1/a.avi:jump loose.mp4: run/b.mp4:run unlabelled/c.mp4:",
		},
		"wrapped classes":    {"videos/a/1.mp4 videos/b/2.mp4", "videos/a/1.mp4:a videos/b/2.mp4:b"},
		"hidden":             {"a.mp4 ._a.mp4 .trash/b.mp4 __MACOSX/a.mp4 @eaDir/a.mp4/thumb.jpg", "a.mp4:"},
		"train is a vehicle": {"bus/1.mp4 train/2.mp4", "bus/1.mp4:bus train/2.mp4:train"},
		"thumbnails":         {"a.mp4 thumbs/a.jpg thumbs/b.jpg", "a.mp4:"},
		"flat stills":        {"cat.jpg dog.png", "cat.jpg: dog.png:"},
		"camera roll":        {"IMG_4410.jpg IMG_4411.jpg", "IMG_4410.jpg: IMG_4411.jpg:"},
		"classes of stills": {
			"cat/1.jpg cat/2.jpg dog/1.jpg dog/2.jpg",
			"cat/1.jpg:cat cat/2.jpg:cat dog/1.jpg:dog dog/2.jpg:dog",
		},
		"digit classes":         {"0/17.png 0/40.png 1/3.png 1/90.png", "0/17.png:0 0/40.png:0 1/3.png:1 1/90.png:1"},
		"frames by id":          {"17/1.jpg 17/2.jpg 23/1.jpg 23/2.jpg", "17: 23:"},
		"frames by name":        {"bear/00000.jpg bear/00001.jpg boat/00000.jpg boat/00001.jpg", "bear: boat:"},
		"classes of frames":     {"a/x/5.jpg a/x/10.jpg b/y/5.jpg b/y/10.jpg", "a/x:a b/y:b"},
		"one folder of frames":  {"frame_1.png frame_2.png", "frames:"},
		"frames beside a video": {"a/v.mp4 b/w/1.jpg b/w/2.jpg", "a/v.mp4:a b/w:b"},
		"split stills": {
			"train/a/0001.png train/a/0002.png train/b/0001.png train/b/0002.png val/a/0001.png val/a/0002.png",
			"train/a/0001.png:a train/a/0002.png:a train/b/0001.png:b train/b/0002.png:b " +
				"val/a/0001.png:a val/a/0002.png:a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := mustOpen(t, folderWith(t, strings.Fields(c.files)...), Options{})
			require.Equal(t, strings.Fields(c.want), labelled(s))
		})
	}
}

func TestAnUnreadListIsAnnounced(t *testing.T) {
	require.Contains(t, mustOpen(t, folderWith(t, "a.mp4", "labels.csv"), Options{}).Notes[0], "labels.csv is not read")
}

func TestSplitFolders(t *testing.T) {
	for files, scored := range map[string]Split{
		"train/a/1.mp4 train/b/2.mp4 val/a/3.mp4 test/a/4.mp4":       Val,
		"d/Train/a/1.mp4 d/Train/b/2.mp4 d/Validation/a/3.mp4":       Val,
		"train/a/1.mp4 train/b/2.mp4 val/4.mp4 test/a/3.mp4":         Test,
		"a/train/1.mp4 b/train/2.mp4 a/test/3.mp4":                   Test,
		"train/a/1.mp4 train/b/2.mp4 val/a/3.mp4 test/unknown/4.mp4": Val,
	} {
		s := mustOpen(t, folderWith(t, strings.Fields(files)...), Options{})
		e, err := s.Evaluation()
		require.NoError(t, err, files)
		require.Equal(t, scored, e.Split, files)
		require.Len(t, e.Test, 1, files)
		require.Equal(t, "3.mp4", filepath.Base(e.Test[0].Name), files)
		require.Equal(t, "a", s.ClassOf(e.Test[0]), files)
		require.Len(t, e.Train, 2, files)
		require.Equal(t, e.Train, s.Pretraining(false), files)
	}
}

func TestLinksAreFollowedButNotInCircles(t *testing.T) {
	dir, elsewhere := folderWith(t, "a/1.mp4"), folderWith(t, "2.mp4")
	require.NoError(t, os.Symlink(elsewhere, filepath.Join(dir, "b")))
	require.NoError(t, os.Symlink(dir, filepath.Join(elsewhere, "loop")))
	require.NoError(t, os.Symlink("self", filepath.Join(dir, "self")))
	require.Equal(t, []string{"a/1.mp4:a", "b/2.mp4:b"}, labelled(mustOpen(t, dir, Options{})))
}

func TestOpenRefusals(t *testing.T) {
	dir := folderWith(t, "a.mp4")
	for message, o := range map[string]Options{
		"no numbered splits":   {Split: 2},
		"no choice of labels":  {Target: "x"},
		"no official few-shot": {Shots: 5},
	} {
		_, err := Open(dir, o)
		require.ErrorContains(t, err, message)
	}
	for message, path := range map[string]string{
		"no such file":       filepath.Join(dir, "absent"),
		"has no videos":      t.TempDir(),
		"two train lists":    folderWith(t, "train.csv", "train.txt"),
		"neither a known":    listWith(t, "PK\x03\x04\x00"),
		"give the folder":    filepath.Join(folderWith(t, "train.json"), "train.json"),
		"newer cate":         folderWith(t, `cate-set.json={"version": 2, "variants": 7}`),
		"not a valid zip":    folderWith(t, "dsprites.npz=cut short"),
		"has no testlist01.": folderWith(t, "classInd.txt=1 A", "trainlist01.txt=A/a.avi 1"),
	} {
		_, err := Open(path, Options{})
		require.ErrorContains(t, err, message)
	}
}

func TestPreparedVersion1(t *testing.T) {
	s := mustOpen(t, "testdata/prepared-v1", Options{Split: 2})
	require.Equal(t, []string{"walk", "-run"}, s.Classes)
	require.Equal(t, []string{"a.mp4:walk", "b.mp4:-run"}, labelled(s))
	require.Equal(t, []string{"a.mp4"}, inSplit(s, Test))
	require.Equal(t, 2, s.OfficialSplits)
}
