package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/engine/enginetest"
	"cate/internal/video"
	"cate/internal/video/videotest"
)

// succeeds runs a command line, which is split at its spaces, and gives all that it prints.
func succeeds(t *testing.T, line ...string) string {
	t.Helper()
	o := runCate(t, strings.Fields(strings.Join(line, " "))...)
	require.Zero(t, o.status, o.stderr)
	return o.stderr + o.stdout
}

// paintedSet has two classes of eight videos. paint gives one byte of a video's frame.
func paintedSet(t *testing.T, frames int, paint func(video, frame, at int) byte) string {
	dir, format := t.TempDir(), video.WriteOptions{Width: 32, Height: 32, FPS: 20}
	for n := range 16 {
		path := filepath.Join(dir, fmt.Sprint("class", n%2), fmt.Sprint(n, ".mp4"))
		videotest.Write(t, path, format, frames, func(frame int, rgb []byte) {
			for at := range rgb {
				rgb[at] = paint(n, frame, at)
			}
		})
	}
	return dir
}

// patchwork paints each video as four squares of colours of its own, which move down at a speed in pixels a frame.
func patchwork(t *testing.T, speed int) func(video, frame, at int) byte {
	var colours [16][4][3]byte
	r := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	for i := range 16 * 4 * 3 {
		colours[i/12][i/3%4][i%3] = byte(r.IntN(256))
	}
	return func(video, frame, at int) byte {
		x, y := at/3%32, (at/3/32+speed*frame)%32
		return colours[video][y/16*2+x/16][at%3]
	}
}

func TestEveryCommandTakesTheDefaultEncoder(t *testing.T) {
	data, dir := paintedSet(t, 30, patchwork(t, 1)), t.TempDir()
	run, classifier := filepath.Join(dir, "run"), filepath.Join(dir, "classifier.safetensors")
	const small = "--size 20 --width 2 --steps 2 --batch 4" // a size that its cells do not divide
	require.Contains(t, succeeds(t, "pretrain", data, "-o", run, small), "starting from the preset flow")
	succeeds(t, "eval linear", run, data, "-o", classifier)
	succeeds(t, "predict", classifier, data)
	succeeds(t, "eval time-shift", run, data)
	succeeds(t, "eval finetune", run, data, "--steps 2")
	require.Contains(t, succeeds(t, "eval equivariance", run, data), "the head matches")
	require.Contains(t, succeeds(t, "eval early", run, data), "only this model's stream for appearance is left")
	succeeds(t, "report", run, "-o", filepath.Join(dir, "report.html"))
	succeeds(t, "export", classifier, "-o", filepath.Join(dir, "classifier.onnx"))

	trunk := filepath.Join(dir, "trunk.safetensors")
	require.Contains(t, runCate(t, "export", run, "-o", trunk).stderr, "--architecture resnet")
	require.NoFileExists(t, trunk)

	later := succeeds(t, "pretrain", data, "-o", filepath.Join(dir, "later"), "--init", run, "--steps 1")
	require.Contains(t, later, "starting from the preset flow")
	require.NotContains(t, later, "motion")
}

func TestTheDefaultRecipeTakesVideosOfTwoFrames(t *testing.T) {
	data, run := paintedSet(t, 2, patchwork(t, 1)), filepath.Join(t.TempDir(), "run")
	succeeds(t, "train", data, "-o", run, "--size 9 --width 2 --steps 2")
}

func TestTheDefaultRecipeWarnsOnlyIfNeitherStreamLearns(t *testing.T) {
	pretrained := func(paint func(video, frame, at int) byte) string {
		run := filepath.Join(t.TempDir(), "run")
		return succeeds(t, "pretrain", paintedSet(t, 4, paint), "-o", run, "--all --size 16 --width 2 --steps 80")
	}
	require.NotRegexp(t, "stuck|collapsed", pretrained(patchwork(t, 0)), "nothing moves")
	require.Contains(t, pretrained(func(_, _, _ int) byte { return 0 }), "collapsed")

	moving := patchwork(t, 1)
	identical := pretrained(func(_, frame, at int) byte { return moving(0, frame, at) })
	require.Regexp(t, "stuck|collapsed", identical)
	require.NotContains(t, identical, "--lr 0.15", "which is another optimiser's rate")
}
