// Package demo makes a set of videos, and runs `cate train` on it with few labels. In each video a thing rests, does
// an action of two phases, and rests again, among clutter and before a shaky camera. Each class is another played
// backwards, so no single frame tells them apart, and colours, textures, place, size and speed say nothing of it.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"cate/internal/augment"
	"cate/internal/dataset"
	"cate/internal/video"
	"cate/internal/work"
)

const (
	side   = 48
	frames = 40
	fps    = 20
)

// A clip is one of the set's videos.
type clip struct {
	name  string // within the set's folder
	split dataset.Split
	class int
	nth   int // of its class in its split
}

func clips(perClass int) (all []clip) {
	for _, split := range []dataset.Split{dataset.Train, dataset.Val} {
		for nth := range perClass {
			for class, a := range actions {
				name := path.Join(string(split), a.name, fmt.Sprintf("%04d.mp4", len(all)))
				all = append(all, clip{name, split, class, nth})
			}
		}
	}
	return all
}

// Write makes perClass videos of each class under dir/train, and as many under dir/val. They are the same every time.
func Write(ctx context.Context, dir string, perClass int, progress func(done, total int)) error {
	all := clips(perClass)
	return work.Each(ctx, len(all), progress, func(i int) error {
		file := filepath.Join(dir, all[i].name)
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return err
		}
		w, err := video.Create(file, video.WriteOptions{Width: side, Height: side, FPS: fps})
		if err != nil {
			return err
		}
		s := newScene(augment.Rand(0, "demo", i), actions[all[i].class])
		for frame := range frames {
			if err := w.Write(s.picture(float64(frame) / (frames - 1))); err != nil {
				return errors.Join(err, w.Close())
			}
		}
		return w.Close()
	})
}
