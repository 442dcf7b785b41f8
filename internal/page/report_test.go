package page

import (
	"bytes"
	"encoding/base64"
	"image/jpeg"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func render(t *testing.T, r Report) string {
	t.Helper()
	var html strings.Builder
	require.NoError(t, Write(&html, r))
	require.NotContains(t, html.String(), "ZgotmplZ", "html/template refused a value")
	return html.String()
}

func TestAbsentPartsAreLeftOut(t *testing.T) {
	require.Equal(t, 8, strings.Count(render(t, sampleReport(3)), "<section"))
	require.NotContains(t, render(t, Report{Runs: []Run{{Name: "a"}, {Name: "b"}}}), "<section")
	html := render(t, Report{Runs: []Run{{Curves: map[Measure][]Point{Loss: {{1, 3}}}}, {}}})
	require.Equal(t, 1, strings.Count(html, "<section"))
	require.Equal(t, 1, strings.Count(html, "<figure"))
}

func TestAMillionStepsStaySmallAndKeepTheirSpike(t *testing.T) {
	points := make([]Point, 1_000_000)
	for i := range points {
		points[i] = Point{i + 1, 2}
	}
	points[654_321].Value = 48
	runs := []Run{{Curves: map[Measure][]Point{Loss: points}}}
	require.Less(t, len(render(t, Report{Runs: runs})), 30_000)
	c := newChart(Loss, runs)
	require.Equal(t, tick{plotTop, "50"}, c.Y[len(c.Y)-1])
	require.Equal(t, tick{plotRight, "1M"}, c.X[len(c.X)-1])
}

func TestValuesThatAreNotFiniteAreAnnounced(t *testing.T) {
	points := []Point{{1, 0}, {2, math.NaN()}, {3, math.Inf(1)}}
	html := render(t, Report{Runs: []Run{{Curves: map[Measure][]Point{Loss: points}}}})
	require.Contains(t, html, "not finite")
	require.NotContains(t, html, "NaN")
}

func TestDifferencesAndBestResultsAreMarked(t *testing.T) {
	html := render(t, Report{Runs: []Run{
		{
			Settings: []Field{{"seed", "0"}, {"encode", "none"}},
			Results:  []Result{{Name: "top-1", Percent: 51.9, Spread: 0}, {Name: "recall", Percent: 40, Spread: 0}},
		},
		{
			Settings: []Field{{"encode", "time"}, {"seed", "0"}},
			Results:  []Result{{Name: "top-1", Percent: 57.5, Spread: 1.26}},
		},
	}})
	require.Contains(t, html, "<th>encode</th><td>none</td><td><mark>time</mark></td>")
	require.Contains(t, html, "<dt>seed</dt><dd>0</dd>")
	require.Contains(t, html, "<th>top-1</th><td>51.9</td><td><mark>57.5 ± 1.3</mark></td>")
	require.Contains(t, html, "<th>recall</th><td>40.0</td><td>–</td>")
}

func TestGainsMatchClassesByNameAndSkipThoseNotScored(t *testing.T) {
	got := compareClasses([]Run{
		{Name: "not scored"},
		{
			Name:             "a",
			Classes:          []string{"up", "down", "empty"},
			AveragePrecision: []float64{50, 50, 0},
			Confusion:        [][]int{{1, 0, 0}, {0, 1, 0}, {0, 0, 0}},
		},
		{Name: "b", Classes: []string{"down", "new", "empty", "up"}, AveragePrecision: []float64{70, 10, 90, 40}},
	})
	changes := []change{
		{Class: "down", Before: 50, After: 70, Gain: 20, Bar: 50},
		{Class: "up", Before: 50, After: 40, Gain: -10, Bar: 25},
	}
	require.Equal(t, []gains{{From: "a", To: "b", Better: 1, Total: 2, Changes: changes}}, got)
}

func TestConfusionNamesTheCommonestMistakes(t *testing.T) {
	c := newConfusion(Run{Classes: []string{"a", "b", "c"}, Confusion: [][]int{{6, 1, 3}, {0, 0, 0}, {2, 0, 0}}})
	require.Equal(t, []mistake{{"a", "c", 3, 10}, {"c", "a", 2, 2}, {"a", "b", 1, 10}}, c.Mistakes)
	require.InDelta(t, 60, c.Rows[0].Correct, 1e-9)
	require.Equal(t, "c", c.Rows[0].TakenFor)
}

func TestFilmShrinksAClipAndKeepsItsColoursAndDuration(t *testing.T) {
	clip := Clip{Width: 384, Height: 100, FPS: 20}
	for i := range 2 * filmFrames {
		clip.Frames = append(clip.Frames, bytes.Repeat([]byte{byte(4 * i), 200, 30}, clip.Width*clip.Height))
	}
	f, err := newFilm(clip)
	require.NoError(t, err)
	require.InDelta(t, 3.2, f.Seconds, 1e-9)
	_, encoded, _ := strings.Cut(string(f.Source), ",")
	strip, err := jpeg.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	require.NoError(t, err)
	require.Equal(t, filmSide, strip.Bounds().Dx())
	for i := range filmFrames {
		r, g, b, _ := strip.At(5, i*strip.Bounds().Dy()/filmFrames).RGBA()
		require.InDeltaSlice(t, []int{8 * i, 200, 30}, []uint32{r >> 8, g >> 8, b >> 8}, 4)
	}
}

func TestMismatchedInputIsRefused(t *testing.T) {
	oneByte := [][]byte{{0}}
	for want, run := range map[string]Run{
		"does not match its 2 classes": {Classes: []string{"a", "b"}, Confusion: [][]int{{1, 2}, {3}}},
		"1 average precisions for 0":   {AveragePrecision: []float64{1}},
		"not a 2×2 RGB frame":          {Pairs: []Pair{{First: Clip{Width: 2, Height: 2, FPS: 1, Frames: oneByte}}}},
	} {
		require.ErrorContains(t, Write(io.Discard, Report{Runs: []Run{run}}), want)
	}
}

func TestClock(t *testing.T) {
	for seconds, want := range map[float64]string{0: "0:00.0", 59.96: "1:00.0", 754.3: "12:34.3", 7265.2: "2:01:05.2"} {
		require.Equal(t, want, clock(seconds))
	}
}
