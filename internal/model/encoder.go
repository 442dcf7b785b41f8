// The encoder f: what comes before and after the network in every architecture.

package model

import (
	"fmt"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
)

// Unit converts pixels from bytes to float32 in [0, 1]. Pixels that are float32 already stay as they are.
func Unit(pixels *graph.Node) *graph.Node {
	if pixels.DType() == dtypes.Float32 {
		return pixels
	}
	return graph.MulScalar(engine.Float32(pixels), 1.0/255)
}

// Encode is f: clips [N, T, H, W, 3], float32 in [0, 1], to float32 features [N, Features(e)].
func Encode(s Scope, e config.Encoder, clips *graph.Node) *graph.Node {
	return FeaturesOf(Maps(s, e, clips))
}

// FeaturesOf averages the last stage of each stream over space and time, and joins them.
func FeaturesOf(stages []Map) *graph.Node {
	var means []*graph.Node
	for _, m := range lastStages(stages) {
		means = append(means, m.Mean())
	}
	return graph.Concatenate(means, 1)
}

func lastStages(stages []Map) (last []Map) {
	for i, m := range stages {
		if i == len(stages)-1 || stages[i+1].Stream != m.Stream {
			last = append(last, m)
		}
	}
	return last
}

// Streams gives how many of the features each of the encoder's own streams makes. A backbone's come after those.
func Streams(settings config.Settings) (widths []int, err error) {
	grids, err := GridsOf(settings)
	for _, g := range grids {
		if g.Frozen {
			break
		}
		if g.Stage == 0 {
			widths = append(widths, 0)
		}
		widths[len(widths)-1] = g.Channels
	}
	return widths, err
}

// Maps is Encode before the averaging: it gives the output of each stage. Like any graph function, it reports a fault
// by panicking with an error, which the engine returns.
func Maps(s Scope, e config.Encoder, clips *graph.Node) []Map {
	return MapsOf(s, e, Input{Clips: clips})
}

// Input is what an encoder takes.
type Input struct {
	Clips *graph.Node // as for Encode; an adapter that has Patches needs none
	// Patches are what its backbone makes of the clips, if that is known already.
	Patches *graph.Node
}

// InputOf takes a function's inputs "pixels" and "patches", where it has them.
func InputOf(in engine.Nodes) Input {
	input := Input{Patches: in["patches"]}
	if pixels := in["pixels"]; pixels != nil {
		input.Clips = Unit(pixels)
	}
	return input
}

// Completed has Patches, if the encoder has a backbone.
func (in Input) Completed(s Scope, e config.Encoder) Input {
	if e.Backbone != nil && in.Patches == nil {
		in.Patches = patchesOf(s, e, in.Clips)
	}
	return in
}

// MapsOf is Maps for any input.
func MapsOf(s Scope, e config.Encoder, in Input) []Map {
	if e.Backbone == nil {
		return ownMaps(s.In("encoder"), e, in.Clips)
	}
	return withBackbone(s, e, in.Clips, in.Completed(s, e).Patches)
}

// ownMaps leaves out any backbone.
func ownMaps(s Scope, e config.Encoder, clips *graph.Node) []Map {
	a, e := architectureFor(e)
	clips = normaliseInput(e, clips)
	clips = stressMotion(clips, e.Motion)
	if !a.Float32 {
		clips = graph.ConvertDType(clips, s.DType)
	}
	stages := a.Maps(s, e, MapOf(clips))
	width := 0
	for _, m := range lastStages(stages) {
		width += m.Channels()
	}
	if width != a.Features(e) {
		panic(fmt.Errorf("the architecture %q must end in a map of %d channels, its features", a.Name, a.Features(e)))
	}
	return stages
}

// architectureFor is ArchitectureOf within a graph function. It also gives e with every detail.
func architectureFor(e config.Encoder) (Architecture, config.Encoder) {
	a, err := ArchitectureOf(e)
	if err != nil {
		panic(err)
	}
	return a, a.completed(e)
}

// Features is the length of the encoder's output, or 0 if its architecture is unknown.
func Features(e config.Encoder) int {
	a, err := ArchitectureOf(e)
	if err != nil {
		return 0
	}
	width := a.Features(a.completed(e))
	if e.Backbone != nil {
		width += Features(e.Backbone.Encoder())
	}
	return width
}

// EncoderSpec lists the encoder's weights. In some architectures they depend on the clip's frames and size.
func EncoderSpec(settings config.Settings) (Spec, error) {
	return Declare(func(s Scope, zeros func(...int) *graph.Node) *graph.Node {
		s.Norm = Frozen // the same weights, and a smaller graph
		return Encode(s, settings.Encoder, zeros(ClipDims(settings.Clip, 1)...))
	})
}

// ClipDims is the shape [n, T, S, S, 3] of the encoder's input.
func ClipDims(c config.Clip, n int) []int { return []int{n, c.Frames, c.Size, c.Size, 3} }

func normaliseInput(e config.Encoder, clips *graph.Node) *graph.Node {
	if [3]float64(e.Mean) == [3]float64{} && [3]float64(e.Std) == [3]float64{1, 1, 1} {
		return clips
	}
	perChannel := func(v []float64) *graph.Node {
		return graph.ExpandLeftToRank(graph.ConstAsDType(clips.Graph(), dtypes.Float32, v), clips.Rank())
	}
	return graph.Div(graph.Sub(clips, perChannel(e.Mean)), perChannel(e.Std))
}

// stressMotion subtracts from each frame a share of the one before, so that what stands still fades. The background
// is otherwise the easiest way to tell a few hundred videos apart, and it says nothing of what happens in them.
func stressMotion(clips *graph.Node, share float64) *graph.Node {
	if share == 0 {
		return clips
	}
	earlier, later := successive(clips)
	return graph.Sub(later, graph.MulScalar(earlier, share))
}

// successive gives the frames of x [N, T, ...] but the last, and but the first. A single frame follows itself.
func successive(x *graph.Node) (earlier, later *graph.Node) {
	t := x.Shape().Dim(1)
	n := MotionFrames(t)
	later = graph.SliceAxis(x, 1, graph.AxisRange(t-n, t))
	return graph.SliceAxis(x, 1, graph.AxisRange(0, n)), later
}

// MotionFrames is how many frames are left of a clip once motion is applied: all but the first, and at least one.
func MotionFrames(frames int) int { return max(frames-1, 1) }
