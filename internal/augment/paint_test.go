package augment

import (
	"math"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/engine"
)

// A graphFunc builds a graph on clips and their τ.
type graphFunc func(x, tau *graph.Node) *graph.Node

// compile returns a call of a graph on x and tau, which are uploaded once.
func compile(t testing.TB, p *Pipeline, x []float32, dims []int, tau []float32, build graphFunc) func() []float32 {
	t.Helper()
	dev, err := engine.Open(engine.Options{Device: "cpu"})
	require.NoError(t, err)
	f := dev.Jit("test", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
		return engine.Nodes{"y": build(in["x"], in["tau"])}
	})
	in := engine.Arrays{}
	in["x"], err = dev.Upload(x, dims...)
	require.NoError(t, err)
	in["tau"], err = dev.Upload(tau, len(tau)/p.Width(), p.Width())
	require.NoError(t, err)
	return func() []float32 {
		out, err := f.Call(in)
		require.NoError(t, err)
		y, err := out["y"].Download()
		require.NoError(t, err)
		return y.Data
	}
}

func drawBatch(p *Pipeline, dims []int) (x, tau []float32) {
	r := Rand(1, "pixels")
	for slot := range dims[0] {
		tau = append(tau, p.Draw(landscape, 0, slot, 0).Tau...)
		tint := []float32{r.Float32(), r.Float32(), r.Float32()}
		for i := range dims[1] * dims[2] * dims[3] * 3 {
			x = append(x, (tint[i%3]+r.Float32())/2)
		}
	}
	return x, tau
}

// The plain forms below work on one clip, a pixel at a time.
type rgb = [3]float64

func greyOf(p rgb) float64 { return 0.299*p[0] + 0.587*p[1] + 0.114*p[2] }

// turnHue adds to the angle of a colour in the hue circle, where red is at 0 and green at a third of a turn.
func turnHue(p rgb, turns float64) (out rgb) {
	a, b := (2*p[0]-p[1]-p[2])/3, (p[1]-p[2])/math.Sqrt(3)
	for c := range out {
		out[c] = (p[0]+p[1]+p[2])/3 + math.Hypot(a, b)*math.Cos(math.Atan2(b, a)+2*math.Pi*(turns-float64(c)/3))
	}
	return out
}

func plainJitter(clip []rgb, tau []float32) {
	for turn := range 4 {
		which := slices.Index(tau[4:], float32(turn))
		if which < 0 {
			return
		}
		amount := float64(tau[which])
		mean := 0.0
		for _, p := range clip {
			mean += greyOf(p) / float64(len(clip))
		}
		for i, p := range clip {
			for c := range p {
				away := func(from float64) float64 { return from + (1+amount)*(p[c]-from) }
				changed := []float64{away(0), away(mean), away(greyOf(p)), turnHue(p, amount)[c]}
				clip[i][c] = min(1, max(0, changed[which]))
			}
		}
	}
}

func plainGrey(clip []rgb, tau []float32) {
	for i, p := range clip {
		if g := greyOf(p); tau[0] == 1 {
			clip[i] = rgb{g, g, g}
		}
	}
}

func plainBlur(clip []rgb, side int, sigma float64) {
	if sigma == 0 {
		return
	}
	sharp := slices.Clone(clip)
	radius := (side/10 | 1) / 2
	for i := range clip {
		frame, y, x := i/(side*side), i/side%side, i%side
		var sum rgb
		total := 0.0
		for v := max(0, y-radius); v <= min(side-1, y+radius); v++ {
			for u := max(0, x-radius); u <= min(side-1, x+radius); u++ {
				weight := math.Exp(-float64((v-y)*(v-y)+(u-x)*(u-x)) / (2 * sigma * sigma))
				total += weight
				for c := range sum {
					sum[c] += weight * sharp[(frame*side+v)*side+u][c]
				}
			}
		}
		clip[i] = rgb{sum[0] / total, sum[1] / total, sum[2] / total}
	}
}

func TestPaintMatchesThePlainForms(t *testing.T) {
	const clips, frames, side = 16, 2, 40
	for name, on := range map[string]config.Augmentation{
		"colour and grey": {Jitter: 1}, "blur": {Blur: 0.5}, "all": {Jitter: 1, Blur: 0.5},
	} {
		p := pipeline(t, func(s *config.Settings) { s.Jitter, s.Blur = on.Jitter, on.Blur })
		dims := []int{clips, frames, side, side, 3}
		x, tau := drawBatch(p, dims)
		got := compile(t, p, x, dims, tau, p.Paint)()

		worst, greys := 0.0, float32(0)
		for n := range clips {
			clip := make([]rgb, frames*side*side)
			tau := tau[n*p.Width():]
			offset := n * len(clip) * 3
			for i := range 3 * len(clip) {
				clip[i/3][i%3] = float64(x[offset+i])
			}
			if on.Jitter > 0 {
				plainJitter(clip, part(p, "colour", tau))
				plainGrey(clip, part(p, "grey", tau))
				greys += part(p, "grey", tau)[0]
			}
			if on.Blur > 0 {
				plainBlur(clip, side, float64(part(p, "blur", tau)[0]))
			}
			for i := range 3 * len(clip) {
				worst = max(worst, math.Abs(clip[i/3][i%3]-float64(got[offset+i])))
			}
		}
		require.Less(t, worst, 2e-5, name)
		require.Equal(t, on.Jitter > 0, greys > 0, "the batch holds a grey clip")
	}
}

func TestAThirdOfATurnOfHueTakesRedToGreen(t *testing.T) {
	p := pipeline(t, func(s *config.Settings) { s.Jitter = 1 })
	tau := make([]float32, p.Width())
	copy(part(p, "colour", tau), []float32{0, 0, 0, 1.0 / 3, 0, 1, 2, 3})
	got := compile(t, p, []float32{1, 0, 0}, []int{1, 1, 1, 1, 3}, tau, p.Paint)()
	require.InDeltaSlice(t, []float32{0, 1, 0}, got, 1e-6)
}

func TestPaintAddsNothingWhenAllIsOff(t *testing.T) {
	x := new(graph.Node)
	require.Same(t, x, pipeline(t, func(*config.Settings) {}).Paint(x, nil))
}

func BenchmarkPaint(b *testing.B) {
	p := pipeline(b, func(s *config.Settings) { s.Jitter, s.Blur = 1, 0.5 })
	dims := []int{32, 8, 64, 64, 3}
	x, tau := drawBatch(p, dims)
	sum := func(x, tau *graph.Node) *graph.Node { return graph.ReduceAllSum(p.Paint(x, tau)) }
	call := compile(b, p, x, dims, tau, sum)
	call()
	for b.Loop() {
		call()
	}
}
