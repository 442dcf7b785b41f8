// Putting the demo's videos into a folder that may hold the user's own.

package demo

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"cate/internal/disk"
	"cate/internal/work"
)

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
		return disk.Output{Path: filepath.Join(dir, name), Kind: "demo", Force: w.Force}.Write(disk.Bytes(video))
	})
}
