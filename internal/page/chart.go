// This file draws the training curves.

package page

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

var measures = [...]struct{ title, unit, caption string }{
	Loss: {"Loss", "loss",
		"Lower is better. A run that stays on the line marked chance has learnt nothing."},
	MatchingAccuracy: {"Matching accuracy", "%",
		"How often a view picks out its partner from the batch. If it starts near 100, the task is too easy."},
	MutualInformation: {"Mutual information", "nats",
		"A lower bound on what one view tells of its partner. The batch's size caps it."},
	Spread: {"Spread of features", "spread",
		"A fall towards 0 is collapse: every video is given the same vector."},
	OnlineProbe: {"Online probe", "top-1, %",
		"A linear classifier that trains beside the encoder without changing it: an early sign of useful features."},
	ClipsPerSecond: {"Speed", "clips/s",
		"Clips trained on each second. A video gives one for each view."},
	InputWait: {"Waiting for input", "% of the time",
		"Time spent waiting for videos to be decoded. If it is high, “cate prepare” helps more than a faster device."},
}

// The plot's edges within the 340 × 210 picture of the "chart" template, and the most points that a line has.
const (
	plotLeft, plotRight, plotTop, plotBottom = 50, 324, 10, 172
	linePoints                               = 140
)

type chart struct {
	Title, Unit, Caption string
	X, Y                 []tick
	Lines                []line
	Chances              []float64 // heights
	Thinned, Broken      bool      // whether points were averaged, and whether some were not numbers
}

type tick struct {
	At    float64
	Label string
}

// line is one run's curve. Path and Band are SVG path data.
type line struct {
	Run        int
	Name       string
	Last       float64
	Path, Band string
}

// bucket sums up consecutive points.
type bucket struct{ step, mean, low, high float64 }

func newCharts(runs []Run) (charts []chart) {
	for measure := range measures {
		if c := newChart(Measure(measure), runs); len(c.Lines) > 0 {
			charts = append(charts, c)
		}
	}
	return charts
}

func newChart(measure Measure, runs []Run) chart {
	words := measures[measure]
	c := chart{Title: words.title, Unit: words.unit, Caption: words.caption}
	curves := make([][]bucket, len(runs))
	var chances []float64
	lastStep := 5.0
	low, high := 0.0, 0.0
	for i, run := range runs {
		points := slices.DeleteFunc(slices.Clone(run.Curves[measure]), func(p Point) bool { return !finite(p.Value) })
		c.Broken = c.Broken || len(points) < len(run.Curves[measure])
		c.Thinned = c.Thinned || len(points) > linePoints
		curves[i] = thin(points)
		for _, b := range curves[i] {
			lastStep = max(lastStep, b.step)
			low, high = min(low, b.low), max(high, b.high)
		}
		if measure == Loss && run.ChanceLoss > 0 && !slices.Contains(chances, run.ChanceLoss) {
			chances = append(chances, run.ChanceLoss)
			high = max(high, 1.08*run.ChanceLoss)
		}
	}
	if measure == InputWait {
		high = max(high, 25) // or a harmless wait would fill the picture
	}
	x, y := newAxis(0, lastStep, plotLeft, plotRight), newAxis(low, high, plotBottom, plotTop)
	c.X, c.Y = x.ticks(), y.ticks()
	for _, chance := range chances {
		c.Chances = append(c.Chances, y.place(chance))
	}
	for i, curve := range curves {
		if len(curve) == 0 {
			continue
		}
		var means, highs, lows []string
		for _, b := range curve {
			at := func(value float64) string { return fmt.Sprint(x.place(b.step), ",", y.place(value)) }
			means = append(means, at(b.mean))
			highs = append(highs, at(b.high))
			lows = append(lows, at(b.low))
		}
		slices.Reverse(lows)
		path := "M" + strings.Join(means, " ")
		if len(curve) == 1 {
			path += marker(0)
		}
		c.Lines = append(c.Lines, line{
			Run:  i,
			Name: runs[i].Name,
			Last: curve[len(curve)-1].mean,
			Path: path,
			Band: "M" + strings.Join(append(highs, lows...), " "),
		})
	}
	return c
}

// thin sums up points in at most linePoints buckets. Each keeps its range, so that a spike still shows.
func thin(points []Point) []bucket {
	buckets := make([]bucket, min(len(points), linePoints))
	for i := range buckets {
		part := points[i*len(points)/len(buckets) : (i+1)*len(points)/len(buckets)]
		b := bucket{low: math.Inf(1), high: math.Inf(-1)}
		for _, p := range part {
			b.step += float64(p.Step) / float64(len(part))
			b.mean += p.Value / float64(len(part))
			b.low, b.high = min(b.low, p.Value), max(b.high, p.Value)
		}
		buckets[i] = b
	}
	return buckets
}

// axis maps values from first·unit to last·unit onto the picture, where unit is a round number.
type axis struct{ first, last, unit, from, to float64 }

func newAxis(low, high, from, to float64) axis {
	if high <= low {
		high = low + 1
	}
	rough := (high - low) / 6
	unit := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if unit*factor >= rough {
			unit *= factor
			break
		}
	}
	return axis{first: math.Floor(low / unit), last: math.Ceil(high/unit - 1e-9), unit: unit, from: from, to: to}
}

func (a axis) place(value float64) float64 {
	return tenth(a.from + (a.to-a.from)*(value/a.unit-a.first)/(a.last-a.first))
}

func (a axis) ticks() (ticks []tick) {
	for i := a.first; i <= a.last; i++ {
		ticks = append(ticks, tick{a.place(i * a.unit), short(i * a.unit)})
	}
	return ticks
}

// short writes a number to three figures, with k for thousands and M for millions.
func short(value float64) string {
	suffix := ""
	switch size := math.Abs(value); {
	case size >= 1e9:
	case size >= 999_500:
		value, suffix = value/1e6, "M"
	case size >= 999.5:
		value, suffix = value/1e3, "k"
	}
	return strconv.FormatFloat(value, 'g', 3, 64) + suffix
}

func tenth(v float64) float64 { return math.Round(10*v) / 10 }

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
