package dataset

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestKinetics600(t *testing.T) {
	const (
		header = "label,youtube_id,time_start,time_end,split\n"
		val    = "annotations/val.txt=" + header + "run,c,0,10,val\n"
	)
	for name, lists := range map[string][]string{
		"text files": {"annotations/train.txt=" + header + "run,a,0,10,train\nsit,b,5,15,train\n", val},
		"also an incomplete copy": {
			"annotations/train.txt=" + header + "run,a,0,10,train\nsit,b,5,15,train\n", val,
			"annotations/train.csv=" + header + "run,a,0,10,train\n",
		},
		"no column of splits": {
			"annotations/train.txt=label,youtube_id,time_start,time_end\nrun,a,0,10\nsit,b,5,15", val,
		},
		"no header": {"annotations/train.txt=a\nb\n", "annotations/val.txt=c\n"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folderWith(t, append(lists,
				"annotations/test.csv=youtube_id,time_start,time_end,split\nd,0,10,test\ne,0,10,test\n",
				"annotations/holdout.csv=youtube_id,time_start,time_end,split\ne,0,10,holdout_test\n",
				"train/run/a_000000_000010.mp4", "train/sit/b_000005_000015.mp4", "val/run/c_000000_000010.mp4")...)
			s := mustOpen(t, dir, Options{})
			require.Equal(t, "kinetics", s.Layout)
			want := []string{"a_000000_000010.mp4:run", "b_000005_000015.mp4:sit", "c_000000_000010.mp4:run"}
			require.Equal(t, want, labelled(s)[:3])
			require.Equal(t, filepath.Join(dir, "train/sit/b_000005_000015.mp4"), s.Items[1].Path)
			require.Equal(t, []int{2, 1, 2}, []int{len(inSplit(s, Train)), len(inSplit(s, Val)), len(inSplit(s, Test))})
		})
	}
}
