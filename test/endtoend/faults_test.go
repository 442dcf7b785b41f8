// What goes wrong in a long run. Each fault gives one line, and loses nothing.

package endtoend

import (
	"fmt"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/model"
	"cate/internal/video"
	"cate/internal/video/videotest"
)

func TestFaultsOfTheRunFolder(t *testing.T) {
	data := videos(t, 20)
	whole := finished(t, data, short)

	t.Run("a full disk", func(t *testing.T) {
		run := rewound(t, whole, 2)
		p := limited(t, "-f 64", pretrain(data, run, short)...)
		p.fails("cannot write "+checkpoint(run, 4), "the same command resumes")
		require.Len(t, contents(t, filepath.Join(run, "checkpoints")), 1)
		start(t, pretrain(data, run, short)...).ends(0, "resuming from step 2")
		requireSameRun(t, whole, run)
	})
	t.Run("damaged checkpoints", func(t *testing.T) {
		run := rewound(t, whole, 6)
		require.NoError(t, os.Truncate(checkpoint(run, 6), 1000))
		flipped := []byte(contents(t, run)["checkpoints/"+filepath.Base(checkpoint(run, 4))])
		flipped[len(flipped)-1] ^= 1
		require.NoError(t, os.WriteFile(checkpoint(run, 4), flipped, 0o666))
		start(t, pretrain(data, run, short)...).ends(0, "cut short", "checksum does not match; going back to step 2")
		requireSameRun(t, whole, run)

		run = rewound(t, whole, 2)
		require.NoError(t, os.Truncate(checkpoint(run, 2), 0))
		start(t, pretrain(data, run, short)...).fails("no checkpoint can be read")
	})
	t.Run("two processes", func(t *testing.T) {
		run := newRun(t)
		first := start(t, pretrain(data, run, endless)...).reaches(run, 1)
		start(t, pretrain(data, run, endless)...).fails("in use by another cate process")
		first.signal(syscall.SIGTERM).ends(130)
	})
	t.Run("a folder of the user's own", func(t *testing.T) {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "config.yaml"), []byte("mine: 1\n"), 0o666))
		start(t, pretrain(data, dir, short)...).fails("config.yaml of yours")
		require.Equal(t, "mine: 1\n", contents(t, dir)["config.yaml"])
	})
}

func TestAReadOnlyFolder(t *testing.T) {
	data, run := filepath.Join(home, "readable"), filepath.Join(home, "read-only")
	require.NoError(t, os.CopyFS(data, os.DirFS(videos(t, 4))))
	require.NoError(t, os.Mkdir(run, 0o555))
	for _, dir := range []string{run, filepath.Join(run, "inside")} {
		cmd := exec.CommandContext(t.Context(), program(t), pretrain(data, dir, short)...)
		cmd.Dir = home
		if os.Getuid() == 0 { // root can write to any folder, so run as nobody
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		}
		launch(t, cmd).fails(dir, "permission denied")
	}
}

func TestAFileThatVanishesMidRun(t *testing.T) {
	data, run := videos(t, 20), newRun(t)
	gone := trainingFiles(t, data)[0]
	args := pretrain(data, run, endless+"--no-cache")
	p := start(t, args...).reaches(run, 1)
	require.NoError(t, os.Remove(gone))
	output := p.reaches(run, logged(run)+12).signal(syscall.SIGTERM).ends(130)
	require.Equal(t, 1, strings.Count(output, "skipped "+gone), output)

	output = start(t, args...).reaches(run, logged(run)+4).signal(syscall.SIGTERM).ends(130, "gone since the run began")
	require.NotContains(t, output, "skipped")
}

func TestTooLittleMemory(t *testing.T) {
	data, run := videos(t, 20), newRun(t)
	const fourGiB = "-v 4194304"
	largeClips := pretrain(data, run, "--steps 1 --size 1024 --frames 16 --micro-batch 8")
	limited(t, fourGiB, largeClips...).fails("out of memory with 8 videos", "--micro-batch")
	limited(t, fourGiB, pretrain(data, run, "--steps 1 --hidden 4096 --layers 8")...).fails("out of memory")
	limited(t, fourGiB, pretrain(data, run, "--steps 1 --micro-batch 2")...).ends(0)
}

func TestDivergence(t *testing.T) {
	notFinite := func(x float32) bool { return math.IsNaN(float64(x - x)) }
	data := videos(t, 10)
	for _, steps := range []string{"4", "100"} {
		run := newRun(t)
		args := pretrain(data, run, "--lr 1e30 --checkpoint-every 1 --steps "+steps)
		start(t, args...).fails("diverged", "smaller --lr")
		require.NoFileExists(t, filepath.Join(run, model.FileName))
		require.LessOrEqual(t, slices.Max(saved(run)), logged(run))
		for _, step := range saved(run) {
			for name, w := range weights(t, checkpoint(run, step)) {
				require.False(t, slices.ContainsFunc(w.Data, notFinite), name)
			}
		}
	}
}

func TestARunThatLearnsNothingSaysSo(t *testing.T) {
	blank, identical := t.TempDir(), t.TempDir()
	for i := range 8 {
		name := fmt.Sprint(i, ".mp4")
		format := video.WriteOptions{Width: 32, Height: 32, FPS: 10}
		videotest.Write(t, filepath.Join(blank, name), format, 8, func(int, []byte) {})
		writeVideo(t, filepath.Join(identical, name), 0, 8)
	}
	start(t, pretrain(blank, newRun(t), "--steps 20")...).ends(0, "the features have collapsed")
	start(t, pretrain(identical, newRun(t), "--steps 40")...).ends(0, "stuck at chance")
}

func TestFewVideos(t *testing.T) {
	data := videos(t, 3)
	whole := finished(t, data, short+"--all --batch 64")
	run := rewound(t, whole, 2)
	start(t, "pretrain", data, "-o", run, "--all", "--batch=64", "--device=cpu").ends(0, "so the batch is 3")
	requireSameRun(t, whole, run)

	one := filepath.Join(data, "class0", "00.mp4")
	start(t, "pretrain", one, "-o", newRun(t)).fails("at least 2 videos")
	writeVideo(t, one, 0, 300) // 30 seconds
	start(t, pretrain(one, newRun(t), short)...).ends(0, "so the batch is 3")
}

func TestStillImagesNeedNoFlags(t *testing.T) {
	data, run := t.TempDir(), newRun(t)
	for i, name := range []string{"ant", "bee", "cat", "dog"} {
		picture := image.NewGray(image.Rect(0, 0, 32, 32))
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(picture.Pix)
		file, err := os.Create(filepath.Join(data, name+".png"))
		require.NoError(t, err)
		require.NoError(t, png.Encode(file, picture))
		require.NoError(t, file.Close())
	}
	p := start(t, "pretrain", data, "-o", run).reaches(run, 1)
	p.signal(syscall.SIGINT).ends(130, "in 2D, for 4 images", "encoding crop")
}
