// This file makes up reports with every part, for the other tests.

package page

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

const markup = `<script>alert("class")</script>`

// sampleClip is a square that crosses a coloured ground.
func sampleClip(width, height, tint int) Clip {
	c := Clip{Width: width, Height: height, FPS: 8}
	for t := range 8 {
		var frame []byte
		for p := range width * height {
			if x, y := p%width-t*width/10, p/width-height/3; x >= 0 && x < height/3 && y >= 0 && y < height/3 {
				frame = append(frame, 250, 245, 230)
			} else {
				frame = append(frame, byte(40+tint*37%120), byte(70+p/width), 130)
			}
		}
		c.Frames = append(c.Frames, frame)
	}
	return c
}

func sampleSearch(classes []string) Search {
	s := Search{Query: Moment{File: "clips/" + markup + ".mp4", Class: classes[0], Clip: sampleClip(64, 48, 0)}}
	for i := range 5 {
		moment := Moment{
			File:  "footage/" + strings.Repeat("camera_", 3*i) + ".mp4",
			Class: classes[i*i%len(classes)],
			Start: 59.96 * float64(i),
			End:   62 * float64(i+1),
			Clip:  sampleClip(64, 48, i),
		}
		s.Hits = append(s.Hits, Hit{Moment: moment, Score: 0.97 - 0.04*float64(i)})
	}
	return s
}

func sampleRun(encode string, skill float64, classes, steps int) Run {
	rng := rand.New(rand.NewPCG(uint64(100*skill), 0))
	run := Run{
		Name: "runs/" + encode,
		Settings: []Field{
			{"encode", encode},
			{"batch", "64"},
			{"frames", "8"},
			{"data", "/" + strings.Repeat("videos_", 12)},
		},
		Results: []Result{
			{Name: "Linear top-1", Percent: 100 * skill, Spread: 0},
			{Name: "5-shot top-1", Percent: 60 * skill, Spread: 1.4},
			{Name: "Recall at 1", Percent: 50 - 20*skill, Spread: 0},
		},
		Curves:     map[Measure][]Point{},
		ChanceLoss: 9.69,
		Classes:    []string{markup, "Lifting something up completely, then letting it drop down"},
	}
	for step := 1; step <= steps; step++ {
		learnt := skill*(1-math.Exp(-5*float64(step)/float64(steps))) + 0.02*rng.Float64()
		for measure, value := range []float64{
			Loss:              9.7 - 12*learnt,
			MatchingAccuracy:  100 * learnt,
			MutualInformation: 6 * learnt,
			Spread:            0.4 + learnt/2,
			OnlineProbe:       80 * learnt,
			ClipsPerSecond:    400 + 30*rng.Float64(),
			InputWait:         3 * rng.Float64(),
		} {
			run.Curves[Measure(measure)] = append(run.Curves[Measure(measure)], Point{step, value})
		}
	}
	for k := 2; k < classes; k++ {
		run.Classes = append(run.Classes, fmt.Sprint("gesture ", k))
	}
	for k, class := range run.Classes {
		counts := make([]int, classes)
		for range 40 {
			guess := k
			if rng.Float64() > skill {
				guess = (k + int(rng.ExpFloat64()*float64(classes)/8) + 1) % classes
			}
			counts[guess]++
			if k < 4 {
				angle := 1.6 * float64(k)
				x := 5*skill*math.Cos(angle) + rng.NormFloat64()
				y := 5*skill*math.Sin(angle) + rng.NormFloat64()
				run.TSNE = append(run.TSNE, Dot{x, y, class})
			}
		}
		run.Confusion = append(run.Confusion, counts)
		run.AveragePrecision = append(run.AveragePrecision, 2.5*float64(counts[k]))
	}
	run.Retrievals = []Search{sampleSearch(run.Classes)}
	for i := range 4 {
		run.Pairs = append(run.Pairs, Pair{
			First:  sampleClip(32, 32, i),
			Second: sampleClip(32, 32, i+1),
			Tau:    []Field{{"time", "+12 frames"}, {"crop", "x +0.10, y −0.04, h 0.00, w +0.21"}},
		})
	}
	return run
}

func sampleReport(classes int) Report {
	return Report{
		Title:   "Does encoding time help?",
		Summary: "Two made-up runs, scored on made-up videos.",
		Runs:    []Run{sampleRun("none", 0.5, classes, 1000), sampleRun("time", 0.6, classes, 1000)},
		Tables: []Table{{
			Title:   "Heads",
			Caption: "Mean and spread of three seeds.",
			Header:  []string{"Head", "Top-1", "Paper"},
			Rows:    [][]string{{"linear", "20.1 ± 0.4", "–"}, {markup, "26.5 ± 0.2", "–"}},
		}},
	}
}
