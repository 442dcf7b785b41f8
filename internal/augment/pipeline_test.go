package augment

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/config"
)

var landscape = Source{Width: 427, Height: 240, First: 100, Ticks: 33}

func pipeline(t testing.TB, change func(*config.Settings), custom ...Augmentation) *Pipeline {
	t.Helper()
	s := config.Small()
	change(&s)
	p, err := New(s, custom...)
	require.NoError(t, err)
	return p
}

func part(p *Pipeline, name string, tau []float32) []float32 {
	from, to := p.Span(name)
	return tau[from:to]
}

func noise(name string) Custom {
	return Custom{name, 1, func(r *rand.Rand, tau []float32) { tau[0] = r.Float32() }, func(Clip, []float32) {}}
}

func TestCropsKeepTheirAreaAndAspect(t *testing.T) {
	const slack = 1e-5
	frameAspects := map[config.Aspect]float64{config.AspectPixels: 427.0 / 240, config.AspectFrame: 1}
	for aspect, frameAspect := range frameAspects {
		p := pipeline(t, func(s *config.Settings) { s.Aspect, s.CropArea = aspect, []float64{0.16, 0.7} })
		var areas, aspects []float64
		centre := 0.0
		for slot := range 2000 {
			b := p.Draw(landscape, 0, slot, 0).Box
			require.True(t, min(b.X, b.Y) >= 0 && max(b.X+b.W, b.Y+b.H) <= 1+1e-6, "%+v", b)
			areas = append(areas, b.H*b.W)
			aspects = append(aspects, b.W/b.H*frameAspect)
			centre += (b.X + b.W/2 + b.Y + b.H/2) / 4000
		}
		require.InDelta(t, 0.5, centre, 0.01)
		require.InDelta(t, 0.165, slices.Min(areas), 0.005+slack)
		require.InDelta(t, 0.69, slices.Max(areas), 0.01+slack)
		require.InDelta(t, 3.0/4+0.005, slices.Min(aspects), 0.005+slack)
		require.InDelta(t, 4.0/3-0.005, slices.Max(aspects), 0.005+slack)
	}
}

func TestAPanoramaIsNotSqueezed(t *testing.T) {
	p := pipeline(t, func(s *config.Settings) { s.Aspect = config.AspectPixels })
	for slot := range 100 {
		b := p.Draw(Source{Width: 800, Height: 100, Ticks: 1}, 0, slot, 0).Box
		require.EqualValues(t, 1, b.H)
		require.InDelta(t, 1, 8*b.W, 1.0/3)
	}
}

func TestStartsAreUniformAndSharedOnlyWithoutTimeShift(t *testing.T) {
	for _, c := range []struct {
		shift    bool
		together float64 // the share of pairs that start at the same tick
	}{{true, 0.2}, {false, 1}} {
		p := pipeline(t, func(s *config.Settings) { s.TimeShift, s.Encode = c.shift, nil })
		counts, same := map[int]int{}, 0.0
		for step := range 2000 {
			a, b := p.Draw(landscape, step, 0, 0), p.Draw(landscape, step, 0, 1)
			require.NotEqual(t, a.Box, b.Box)
			counts[a.Start]++
			if a.Start == b.Start {
				same++
			}
		}
		require.InDelta(t, c.together, same/2000, 0.03)
		require.InDeltaMapValues(t, map[int]int{100: 400, 101: 400, 102: 400, 103: 400, 104: 400}, counts, 60)
	}
}

func TestColourGreyAndBlurAreDrawnAsInSimCLR(t *testing.T) {
	const draws = 4000
	p := pipeline(t, func(s *config.Settings) { s.Jitter, s.Blur = 1, 0.5 })
	drawn, orders := map[string][]float32{}, map[string]bool{}
	for slot := range draws {
		tau := p.Draw(landscape, 0, slot, 0).Tau
		colour := part(p, "colour", tau)
		orders[fmt.Sprint(colour[4:])] = true
		for name, value := range map[string]float32{
			"brightness": colour[0], "contrast": colour[1], "saturation": colour[2], "hue": colour[3],
			"grey": part(p, "grey", tau)[0], "blur": part(p, "blur", tau)[0],
		} {
			if value != 0 {
				drawn[name] = append(drawn[name], value)
			}
		}
	}
	require.Len(t, orders, 24+1)
	for name, want := range map[string][]float32{ // chance, least, greatest
		"brightness": {0.8, -0.8, 0.8}, "contrast": {0.8, -0.8, 0.8}, "saturation": {0.8, -0.8, 0.8},
		"hue": {0.8, -0.2, 0.2}, "grey": {0.2, 1, 1}, "blur": {0.5, 0.1, 2},
	} {
		got := drawn[name]
		chance := float32(len(got)) / draws
		require.InDeltaSlice(t, want, []float32{chance, slices.Min(got), slices.Max(got)}, 0.02, name)
	}
}

func TestTurningAnOperationOnLeavesTheOthersDraws(t *testing.T) {
	plain := pipeline(t, func(*config.Settings) {})
	full := pipeline(t, func(s *config.Settings) { s.Jitter = 1 }, noise("noise"))
	require.Equal(t, plain.Draw(landscape, 1, 2, 1).Tau, full.Draw(landscape, 1, 2, 1).Tau[:plain.Width()])
}

// echo is an Embedder that returns its input, and notes each layer's size.
type echo map[string]int

func (e echo) Linear(name string, x *graph.Node) *graph.Node {
	e[name] = x.Shape().Dim(1)
	return x
}

// Table scales by the number of rows, so that a sum shows its parts.
func (e echo) Table(name string, rows int, index *graph.Node) *graph.Node {
	e[name] = rows
	return graph.MulScalar(graph.InsertAxes(graph.ConvertDType(index, dtypes.Float32), -1), rows)
}

func TestEncodings(t *testing.T) {
	p := pipeline(t, func(s *config.Settings) {
		s.Encode, s.MaxShift = []string{"noise", "time", "arrow", "crop"}, 99
	}, noise("noise"), noise("unheard"))
	layers, dropout := echo{}, map[string]float64{}
	delta := []float32{
		0, 0, 0, 0, 0, 0, 0,
		1, 2, 3, 4, -7, 5, 6,
		4, 3, 2, 1, 500, -5, 6,
	}
	got := compile(t, p, []float32{0}, []int{1}, delta, func(_, delta *graph.Node) *graph.Node {
		var tokens []*graph.Node
		for _, e := range p.Encodings() {
			tokens = append(tokens, e.Token(layers, delta))
			dropout[e.Name] = e.Dropout
		}
		return graph.Concatenate(tokens, 1)
	})()
	require.Equal(t, []float32{ // crop (4), arrow, time, noise
		0, 0, 0, 0, 1 * 3, 1*3 + 0*100, 0,
		1, 2, 3, 4, 0 * 3, 0*3 + 7*100, 5,
		4, 3, 2, 1, 2 * 3, 2*3 + 99*100, -5,
	}, got)
	require.True(t, maps.Equal(echo{"crop": 4, "arrow": 3, "shift": 100, "custom.noise": 1}, layers), "%v", layers)
	require.Equal(t, map[string]float64{"crop": 0.1, "arrow": 0, "time": 0, "noise": 0}, dropout)
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	refuses := func(want string, change func(*config.Settings)) {
		t.Helper()
		s := config.Small()
		change(&s)
		_, err := New(s)
		require.ErrorContains(t, err, want)
	}
	const choices = "choose from crop, speed, arrow, time, reverse, flip, colour"
	refuses(`unknown encoding "tim" in encode or dropout: `+choices, func(s *config.Settings) {
		s.Encode = []string{"tim"}
	})
	refuses(`unknown encoding "corp"`, func(s *config.Settings) { s.Dropout = config.Rates{"corp": 0.1} })
	refuses("while jitter is 0", func(s *config.Settings) { s.Encode = []string{"colour"} })
	for _, name := range []string{"speed", "reverse"} {
		refuses(name+" cannot be encoded with clips", func(s *config.Settings) {
			s.Encode = []string{name}
			s.Frames = 1
		})
	}
	refuses("depends on its speed", func(s *config.Settings) {
		s.Encode = []string{"speed"}
		s.TimeShift = false
	})
	refuses("while time-shift is off", func(s *config.Settings) { s.TimeShift = false })
	refuses("crop-area is [0.9 0.5]", func(s *config.Settings) { s.CropArea = []float64{0.9, 0.5} })

	wide := noise("wide")
	wide.Width = widestCustom + 1
	for want, custom := range map[string]Custom{
		"limit is 1048576": wide,
		`named "blur"`:     noise("blur"),
		`named "arrow"`:    noise("arrow"),
		"needs a name":     {},
	} {
		_, err := New(config.Small(), custom)
		require.ErrorContains(t, err, want)
	}
}

func TestSpeedReverseFlipAndColourEachGiveAToken(t *testing.T) {
	p := pipeline(t, func(s *config.Settings) {
		s.Jitter = 1
		s.Encode = []string{"speed", "reverse", "flip", "colour"}
	})
	delta := []float32{9, 9, 9, 9, -1, 9, 1, 0, 1, 2, 3, 4, 9, 9, 9, 9, 9}
	got := compile(t, p, []float32{0}, []int{1}, delta, func(_, delta *graph.Node) *graph.Node {
		var tokens []*graph.Node
		for _, e := range p.Encodings() {
			tokens = append(tokens, e.Token(echo{}, delta))
		}
		return graph.Concatenate(tokens, 1)
	})()
	require.Equal(t, []float32{-1, 1 * 2, 0 * 2, 1, 2, 3, 4}, got)
}

func TestSpeedNeverMakesAClipLoop(t *testing.T) {
	p := pipeline(t, func(s *config.Settings) { s.Stride, s.Encode = 3, []string{"speed"} })
	for ticks, want := range map[int][]int{42: {2, 3}, 43: {2, 3, 6}} {
		strides := map[int]bool{}
		for slot := range 100 {
			v := p.Draw(Source{Width: 1, Height: 1, Ticks: ticks}, 0, slot, 0)
			require.Less(t, v.Start+7*v.Stride, ticks)
			strides[v.Stride] = true
		}
		require.Equal(t, want, slices.Sorted(maps.Keys(strides)))
	}
}

func TestBuiltInLeavesOutCustomEncodings(t *testing.T) {
	s := config.Small()
	s.Encode, s.Dropout = []string{"noise", "flip"}, config.Rates{"noise": 0.1}
	p, custom, err := BuiltIn(s)
	require.NoError(t, err)
	require.Equal(t, []string{"noise"}, custom)
	require.Len(t, part(p, "flip", p.Draw(landscape, 0, 0, 0).Tau), 1)
}
