package cate_test

import (
	"context"
	"fmt"
	"image"
	"image/draw"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"cate"
)

// check stands for your own handling of errors.
func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// shrink makes a model that trains in a moment.
func shrink(s *cate.Settings) error {
	s.Frames, s.Stride, s.Size, s.Width = 2, 2, 16, 2
	s.Hidden, s.Heads, s.Layers, s.Out = 16, 2, 1, 8
	s.Batch, s.Steps = 4, 3
	return nil
}

func ExampleModel_EmbedFile() {
	model, err := cate.Open("testdata/model.safetensors", cate.Options{})
	check(err)
	defer model.Close()

	features, err := model.EmbedFile(context.Background(), "testdata/recording.mp4")
	check(err)
	fmt.Println(len(features), "features")
	// Output: 64 features
}

func ExampleModel_EmbedFrames() {
	model, err := cate.Open("testdata/model.safetensors", cate.Options{})
	check(err)
	defer model.Close()

	var frames []image.Image
	for x := range 20 { // a square slides to the right
		frame := image.NewRGBA(image.Rect(0, 0, 32, 32))
		draw.Draw(frame, image.Rect(x, 12, x+8, 20), image.White, image.Point{}, draw.Src)
		frames = append(frames, frame)
	}
	forwards, err := model.EmbedFrames(frames)
	check(err)
	slices.Reverse(frames)
	backwards, err := model.EmbedFrames(frames)
	check(err)
	fmt.Println("the same both ways:", slices.Equal(forwards, backwards))
	// Output: the same both ways: false
}

func ExampleTrain() {
	run, err := os.MkdirTemp("", "run")
	check(err)
	defer os.RemoveAll(run)
	ctx := context.Background()
	data, err := cate.OpenData(ctx, "testdata/labels.csv", cate.DataOptions{}, cate.Options{})
	check(err)

	o := cate.ClassifierOptions{Preset: "small"} // Time: 10 * time.Minute would set a budget
	o.Configure = shrink
	trained, err := cate.Train(ctx, data, run, o)
	check(err)
	fmt.Println("kept the", trained.Kept, "encoder, for", trained.Classes)
	fmt.Printf("guessing gets %.0f%% of %d held-out videos\n", *trained.Commonest, trained.Test) // beside Top1

	model, err := cate.Open(run, cate.Options{}) // which can now Predict
	check(err)
	defer model.Close()
	// Output:
	// kept the pretrained encoder, for [sideways vertical]
	// guessing gets 50% of 2 held-out videos
}

func ExamplePretrain() {
	run, err := os.MkdirTemp("", "run")
	check(err)
	defer os.RemoveAll(run)

	// If the time runs out, the same call again resumes.
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	data, err := cate.OpenData(ctx, "testdata/videos", cate.DataOptions{}, cate.Options{})
	check(err)

	o := cate.PretrainOptions{Preset: "small"}
	o.Configure = shrink
	o.Progress = func(p cate.Progress) {
		if p.Metrics != nil { // which has the loss, and more
			fmt.Printf("step %d of %d\n", p.Done, p.Total)
		}
	}
	trained, err := cate.Pretrain(ctx, data, run, o)
	check(err)
	fmt.Println(filepath.Base(trained.Model), "from", trained.Videos, "videos")
	// Output:
	// step 1 of 3
	// step 2 of 3
	// step 3 of 3
	// model.safetensors from 4 videos
}

// The head is told how much darker one view is than the other, so the encoder learns to keep brightness.
func ExampleAugmentation() {
	run, err := os.MkdirTemp("", "run")
	check(err)
	defer os.RemoveAll(run)
	ctx := context.Background()
	data, err := cate.OpenData(ctx, "testdata/videos", cate.DataOptions{}, cate.Options{})
	check(err)

	darken := cate.Augmentation{
		Name: "darken", Width: 1,
		Draw: func(r *rand.Rand, tau []float32) { tau[0] = r.Float32() },
		Apply: func(c cate.Clip, tau []float32) {
			for i, value := range c.Pixels {
				c.Pixels[i] = byte(float32(value) * (1 - tau[0]/2))
			}
		},
	}
	o := cate.PretrainOptions{Preset: "small", Augmentations: []cate.Augmentation{darken}}
	o.Configure = func(s *cate.Settings) error {
		s.Encode = append(s.Encode, darken.Name) // without this, the encoder would learn to ignore it
		return shrink(s)
	}
	trained, err := cate.Pretrain(ctx, data, run, o)
	check(err)

	model, err := cate.Open(trained.Model, cate.Options{})
	check(err)
	defer model.Close()
	fmt.Println("encodes", model.Settings().Encode)
	// Output: encodes [time darken]
}

func ExampleModel_Search() {
	index, err := os.MkdirTemp("", "index")
	check(err)
	defer os.RemoveAll(index)
	ctx := context.Background()
	model, err := cate.Open("testdata/model.safetensors", cate.Options{})
	check(err)
	defer model.Close()

	data, err := cate.OpenData(ctx, "testdata/videos", cate.DataOptions{}, cate.Options{})
	check(err)
	indexed, err := model.Index(ctx, data, index, cate.IndexOptions{Hop: 0.5})
	check(err)
	fmt.Println(indexed.Videos, "videos in", indexed.Windows, "windows")

	// In the recording, the square slides left from 2 to 4 seconds.
	hits, err := model.Search(ctx, index, "testdata/recording.mp4", cate.SearchOptions{From: 2.5, To: 3.5, Top: 1})
	check(err)
	for _, hit := range hits {
		fmt.Printf("%s from %.1f to %.1f s scores %.2f\n", filepath.Base(hit.Path), hit.From, hit.To, hit.Score)
	}
	// Output:
	// 4 videos in 12 windows
	// left.mp4 from 0.5 to 1.5 s scores 1.00
}
