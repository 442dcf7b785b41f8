// Putting the demo's videos and their list into a folder that may hold the user's own.

package demo

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/work"
)

// list is the set as CSV, with its videos in the named folder beside it. Most training videos have no label there.
func list(folder string, perClass int) []byte {
	text := []byte("path,label,split\n")
	for _, c := range clips(perClass) {
		label := actions[c.class].name
		if c.split == dataset.Train && c.nth >= labelledEach {
			label = ""
		}
		text = fmt.Appendf(text, "%s/%s,%s,%s\n", folder, c.name, label, c.split)
	}
	return text
}

func output(path string, w work.Options) disk.Output {
	return disk.Output{Path: path, Kind: "demo", Force: w.Force}
}

// place is Write, by the rule for outputs.
func place(ctx context.Context, dir string, perClass int, w work.Options) error {
	made, err := os.MkdirTemp("", "cate-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(made)
	if err := Write(ctx, made, perClass, w.Stage("making videos")); err != nil {
		return err
	}
	videos := os.DirFS(made)
	return fs.WalkDir(videos, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		video, err := fs.ReadFile(videos, name)
		if err != nil {
			return err
		}
		return output(filepath.Join(dir, name), w).Write(disk.Bytes(video))
	})
}
