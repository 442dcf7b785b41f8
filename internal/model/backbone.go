// A frozen, published network inside an encoder. It adds a stream for the read-out, and an adapter learns from it.

package model

import (
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
)

const (
	// BackbonePart has a backbone's weights, under the names that they would have in a model of its own.
	BackbonePart = "encoder.backbone"
	// mostPatches is how many places a side a backbone's last map is pooled to, if it has more.
	mostPatches = 8
	// backboneFeatures is the last stage of a backbone's stream.
	backboneFeatures = 2
)

// shownFrames are those of a clip that the backbone sees: all for an adapter, and otherwise as many as it takes at
// once, spread evenly.
func shownFrames(e config.Encoder, frames int) []int {
	shown := make([]int, e.Backbone.Frames)
	if e.Adapts() {
		shown = make([]int, frames)
	}
	for i := range shown {
		shown[i] = (2*i + 1) * frames / (2 * len(shown))
	}
	return shown
}

// patchesOf takes clips [N, T, S, S, 3] to what the backbone makes of them: float32 [N, K, side² + 1, C]. For each of
// K times, that is its last map of places, and then its features.
func patchesOf(s Scope, e config.Encoder, clips *graph.Node) *graph.Node {
	d := clips.Shape().Dimensions
	if shown := shownFrames(e, d[1]); !e.Adapts() {
		frames := make([]*graph.Node, len(shown))
		for i, t := range shown {
			frames[i] = graph.SliceAxis(clips, 1, graph.AxisRange(t, t+1))
		}
		clips = graph.Concatenate(frames, 1)
	}
	patches := seeClips(s, *e.Backbone, graph.Reshape(clips, -1, e.Backbone.Frames, d[2], d[3], 3))
	return graph.Reshape(patches, d[0], -1, patches.Shape().Dim(2), patches.Shape().Dim(3))
}

// seeClips is patchesOf for clips of just the frames that the backbone takes at once.
func seeClips(s Scope, b config.Backbone, clips *graph.Node) *graph.Node {
	s.Norm = Frozen
	stages := ownMaps(s.In(BackbonePart), b.Encoder(), clips)
	last := stages[len(stages)-1]
	places := last
	for _, m := range stages { // a transformer's last stage is one token, which has no place
		if m.H > 1 && m.Channels() == last.Channels() {
			places = m
		}
	}
	n, t, c := places.N, places.T, places.Channels()
	cells := graph.Reshape(engine.Float32(places.Rows), n*t, places.H, places.W, c)
	cells = graph.Reshape(shrink(cells, min(places.H, mostPatches)), n, t, -1, c)
	features := graph.ReduceMean(graph.Reshape(engine.Float32(last.Rows), n, last.T, -1, c), 2)
	if last.T != t {
		features = graph.BroadcastToDims(graph.Reshape(last.Mean(), n, 1, c), n, t, c)
	}
	return graph.StopGradient(graph.Concatenate([]*graph.Node{cells, graph.Reshape(features, n, t, 1, c)}, 2))
}

// splitPatches gives the two parts of patchesOf as maps.
func splitPatches(patches *graph.Node) (places, features Map) {
	d := patches.Shape().Dimensions
	side := sideOf(d[2])
	part := func(from, side int) Map {
		some := graph.SliceAxis(patches, 2, graph.AxisRange(from, from+side*side))
		return MapOf(graph.Reshape(some, d[0], d[1], side, side, d[3]))
	}
	return part(0, side), part(side*side, 1)
}

// sideOf is that of the places among so many rows of patches.
func sideOf(rows int) (side int) {
	for side*side < rows-1 {
		side++
	}
	return side
}

// withBackbone gives the stages of an encoder's own streams, and then those of its backbone: the places, each weighed
// by how much it changes; their mean at each time; and the features. An adapter needs no clips.
func withBackbone(s Scope, e config.Encoder, clips, patches *graph.Node) []Map {
	places, features := splitPatches(patches)
	var stages []Map
	changing := graph.Reshape(places.Rows, places.N, places.T, places.H, places.W, -1)
	if e.Adapts() {
		a, e := architectureFor(e)
		stages = a.Maps(s.In("encoder"), e, places)
	} else {
		d, size := clips.Shape().Dimensions, e.Backbone.OwnSize
		changing = graph.Reshape(shrink(graph.Reshape(clips, -1, d[2], d[3], 3), size), d[0], d[1], size, size, 3)
		stages = ownMaps(s.In("encoder"), e, changing)
	}
	moving := weighByChange(places, changing)
	mean := graph.ReduceMean(graph.Reshape(moving.Rows, places.N*places.T, -1, places.Channels()), 1)
	frozen := []Map{moving, features.With(mean), backboneFeatures: features}
	for i := range frozen {
		frozen[i].Stream, frozen[i].Frozen = stages[len(stages)-1].Stream+1, true
	}
	return slices.Concat(stages, frozen)
}

// leastSquaredChange is the mean squared change below which a clip counts as still, and all its places weigh the same.
const leastSquaredChange = 1e-6

// weighByChange multiplies each place by its share of the squared change between the frames of x [N, T, H, W, C]. An
// image network describes the whole scene, and what moves in it says most about what happens.
func weighByChange(places Map, x *graph.Node) Map {
	earlier, later := successive(x)
	d := later.Shape().Dimensions
	change := graph.ReduceMean(graph.Reshape(graph.Square(graph.Sub(later, earlier)), d[0], d[1], -1), 1)
	change = graph.ReduceMean(graph.Reshape(change, -1, d[4]), 1)
	change = graph.Reshape(shrink(graph.Reshape(change, d[0], d[2], d[3], 1), places.H), d[0], 1, -1, 1)
	change = graph.AddScalar(change, leastSquaredChange)
	rows := graph.Reshape(places.Rows, places.N, places.T, -1, places.Channels())
	return places.With(graph.Reshape(graph.Mul(rows, graph.Div(change, meanOver(change, 1))), -1, places.Channels()))
}

// shrink takes images [N, S, S, C] to [N, side, side, C]. Each new pixel is the mean of the area that it covers.
func shrink(x *graph.Node, side int) *graph.Node {
	n, old, c := x.Shape().Dim(0), x.Shape().Dim(1), x.Shape().Dim(3)
	if old == side {
		return x
	}
	if k := old / side; k*side == old {
		x = graph.ReduceSum(graph.Reshape(x, n*side, k, old*c), 1)
		x = graph.ReduceSum(graph.Reshape(x, -1, k, c), 1)
		return graph.Reshape(graph.DivScalar(x, k*k), n, side, side, c)
	}
	shares := make([][]float32, old)
	for i := range shares {
		shares[i] = make([]float32, side)
		for j := range side {
			shares[i][j] = float32(max(min((i+1)*side, (j+1)*old)-max(i*side, j*old), 0)) / float32(old)
		}
	}
	for range 2 { // each product also moves an axis to the end
		x = engine.MatMul(graph.Reshape(graph.Transpose(graph.Reshape(x, n, old, -1), 1, 2), -1, old),
			graph.Const(x.Graph(), shares))
	}
	return graph.Reshape(graph.Transpose(graph.Reshape(x, n, c, -1), 1, 2), n, side, side, c)
}
